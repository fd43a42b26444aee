export { FakeKubelet, type FakeKubeletOptions } from './kubelet.ts';
export { LogServer } from './log-server.ts';
export { type PodRuntime, type PodWatcher, runPods } from './run-pods.ts';
export {
  exitedStatus,
  initFailedStatus,
  podStatus,
  runningStatus,
  type StatusDetails,
  waitingStatus,
} from './status.ts';
export { TrainingRuntime } from './training-runtime.ts';
