import { readWrapperInstruction } from '@muster/crd-schema';
import { pytorch } from '../frameworks/all.ts';
import { TestEnv } from '../test-env.fixture.ts';

export const IN_PLACE = { 'muster/restart-strategy': 'in-place' };
export const container = { command: ['python', 'train.py'] };
export const THREE_RANKS = { Master: { container }, Worker: { replicas: 2, container } };

/** A job that restarts in place, with what its wrappers and kubelets do. Each pod has a node of its own name. */
export class InPlaceEnv extends TestEnv {
  constructor({
    framework = pytorch,
    replicas = THREE_RANKS,
    annotations = {},
    spec = {},
    options = {},
  } = {}) {
    super(framework, replicas, spec, options);
    this.job.metadata.annotations = { ...IN_PLACE, ...annotations };
  }

  get shortNames() {
    return this.names().map((name) => name.slice(2));
  }
  get uids() {
    return Object.fromEntries(this.shortNames.map((name) => [name, this.pod(name).metadata.uid]));
  }
  instruction(name) {
    return readWrapperInstruction(this.pod(name).metadata.annotations);
  }
  /** Such as `['run 2', 'stop 1']`, in the order of the pods' names. */
  get instructions() {
    return this.shortNames.map((name) => {
      const { attempt, stop } = this.instruction(name) ?? {};
      return attempt && `${stop ? 'stop' : 'run'} ${attempt}`;
    });
  }
  get incident() {
    return this.record.history.at(-1);
  }
  get barrierPoll() {
    return this.sandbox.polls.find(({ key }) => key.startsWith('stop/'));
  }
  messagesOf(reason) {
    return this.reports.filter((each) => each.reason === reason).map(({ message }) => message);
  }

  setContainer(name, containerStatus) {
    const pod = this.pod(name);
    const containerStatuses = [{ name: pod.spec.containers[0].name, restartCount: 0, ...containerStatus }];
    const spec = { nodeName: name, ...pod.spec };
    return this.put('pods', { ...pod, spec, status: { phase: 'Running', containerStatuses } });
  }
  /** Starts the pods that are pending, and the containers that have crashed. */
  startContainers() {
    const running = { running: { startedAt: new Date(this.now).toISOString() } };
    for (const name of this.settle().shortNames) {
      const { state, restartCount } = this.pod(name).status?.containerStatuses?.[0] ?? {};
      if (!state) this.setContainer(name, { state: running });
      else if (state.terminated && this.pod(name).status.phase === 'Running')
        this.setContainer(name, { state: running, lastState: state, restartCount: restartCount + 1 });
    }
    return this.settle();
  }
  crash(name, exitCode = 137) {
    const { restartCount } = this.pod(name).status.containerStatuses[0];
    return this.setContainer(name, { restartCount, state: { terminated: { exitCode } } });
  }
  /** Gives the result of reading the wrappers' logs at the barrier. A pod that is not named has stopped. */
  logs(answers = {}) {
    return this.#answer('stop', answers, 'Stopped');
  }
  /** The same after the barrier. A pod that is not named has started the next attempt. */
  startLogs(answers = {}) {
    return this.#answer('start', answers, 'Starts');
  }
  #answer(told, answers, event) {
    const { key, target } = this.settle().sandbox.polls.find((poll) => poll.target.told === told);
    const entries = target.pods.map(({ name, uid }) => [uid, answers[name.slice(2)] ?? { event }]);
    this.sandbox.setPollResult(key, new Map(entries));
    return this.settle();
  }
  wait(seconds) {
    this.now += seconds * 1000;
    return this.settle();
  }
  /** One rank crashes, and the job goes through the whole restart. */
  failAndRecover(name) {
    this.crash(name).settle().startContainers();
    return this.logs({ [name]: { event: 'Failed' } })
      .wait(40)
      .startContainers()
      .startLogs();
  }
}

export const runningInPlace = (options) => new InPlaceEnv(options).startContainers();
