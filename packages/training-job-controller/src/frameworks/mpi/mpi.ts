import { MPIJob } from '@muster/crd-schema';
import { defineFramework } from '../../define-framework.ts';
import { config, configExcess } from './config.ts';
import { launcherEnv } from './launcher-env.ts';
import { launcherPod, workerPod } from './pods.ts';
import { role, roleBinding, serviceAccount } from './rbac.ts';

/** The launcher runs `mpirun`, which reaches idle workers through `kubectl exec` in place of ssh. */
export const mpi = defineFramework(MPIJob, {
  lead: () => 'Launcher',
  longRunningTypes: ['Worker'],
  printsThroughLead: true,
  unindexed: ['Launcher'],
  createdLast: 'Launcher',
  childResources: [serviceAccount, config, role, roleBinding],
  excess: configExcess,
  mainContainer: (job) => job.spec.mainContainer,
  envIn: 'first',
  env: ({ job, type }) => (type === 'Launcher' ? launcherEnv(job) : {}),
  mutatePodSpec: (spec, { job, type }) =>
    type === 'Launcher' ? launcherPod(spec, job) : workerPod(spec, job),
  upstreamCompat: {
    announcesRunning: true,
    dropsFinalizers: true,
    overrideVerb: 'Setted',
    warnsOfFailed: 'Launcher',
    warnsOfEviction: true,
  },
});
