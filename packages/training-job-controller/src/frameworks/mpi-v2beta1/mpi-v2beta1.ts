import { MPIJobV2beta1 } from '@muster/crd-schema';
import { defineFramework } from '../../define-framework.ts';
import { env } from './env.ts';
import { failedReason, failureAction } from './failures.ts';
import { hostFiles, hostFilesExcessOf, service } from './hosts.ts';
import { metrics } from './metrics.ts';
import { launcherPod, workerPod } from './pods.ts';
import { gang, launcherWait } from './scheduling.ts';
import { sshKeys } from './ssh-secret.ts';

/** The launcher, a batch Job, runs `mpirun`, which reaches the `sshd` in each worker with the job's own key. */
export const mpiV2beta1 = defineFramework(MPIJobV2beta1, {
  lead: () => 'Launcher',
  isMaster: () => false,
  isRunning: (job, replicas) => replicas.inState('running').length === job.total,
  longRunningTypes: ['Worker'],
  printsThroughLead: true,
  unindexed: ['Launcher'],
  batchJobType: 'Launcher',
  createdLast: 'Launcher',
  waitsToStart: (job, type, replicas) => (type === 'Launcher' ? launcherWait(job, replicas) : undefined),
  // Kueue places ranks near one another by this label, and a launcher that is also a worker has rank 0.
  indexLabel: ({ job, type, index }) =>
    job.spec.runLauncherAsWorker ? index + Number(type === 'Worker') : undefined,
  survivesLossOf: (_, type) => type === 'Worker',
  failureAction,
  failedReason,
  gang,
  childResources: [service, hostFiles, sshKeys],
  excess: hostFilesExcessOf,
  envIn: 'first',
  env,
  mutatePodSpec: (spec, replica) => (replica.type === 'Launcher' ? launcherPod : workerPod)(spec, replica),
  upstreamCompat: {
    controllerName: 'mpi-job-controller',
    invalidReason: 'ValidationError',
    announcesCreated: true,
    announcesRunning: true,
    alwaysHasRunningEntry: true,
    staysRunning: true,
    countsRunningPods: true,
    hasChildrenWhileSuspended: true,
    warnsOfFailure: true,
    dropsFinalizers: true,
    metrics,
  },
});
