import { MPIJob } from '@muster/crd-schema';
import { defineFramework } from '../../framework.ts';
import { config, configExcess } from './config.ts';
import { launcherEnv, launcherPod, workerPod } from './pods.ts';
import { role, roleBinding, serviceAccount } from './rights.ts';

/** The launcher runs `mpirun`, which reaches idle workers through `kubectl exec` where it would use ssh. */
export const mpi = defineFramework(MPIJob, {
  lead: () => 'Launcher',
  endless: ['Worker'],
  unindexed: ['Launcher'],
  createdLast: 'Launcher',
  companions: [serviceAccount, config, role, roleBinding],
  excess: configExcess,
  mainContainer: (job) => job.spec.mainContainer,
  envIn: 'first',
  env: ({ job, type }) => (type === 'Launcher' ? launcherEnv(job) : {}),
  shapePod: (spec, { job, type }) => (type === 'Launcher' ? launcherPod(spec, job) : workerPod(spec, job)),
  habits: {
    announcesRunning: true,
    dropsFinalizers: true,
    overrideVerb: 'Setted',
    warnsOfFailed: 'Launcher',
    warnsOfEviction: true,
  },
});
