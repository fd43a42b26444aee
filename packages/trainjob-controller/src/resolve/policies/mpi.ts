import type { Volume } from '@muster/kubernetes-api/core/v1';
import { podHostname } from '../addresses.ts';
import type { TargetedChange } from '../container-changes.ts';
import { envVars, NODE, type Training } from '../policy.ts';
import type { MpiFiles } from '../resolved-job.ts';

const LAUNCHER = 'launcher';
const HOSTFILE_DIRECTORY = '/etc/mpi';

const secretName = ({ name }: Training): string => `${name}-mpi-ssh-auth`;
const configMapName = ({ name }: Training): string => `${name}-mpi-hostfile`;

/** MPI goes by the names of the replicated jobs, and not by their steps. */
export function mpi(training: Training): TargetedChange[] {
  const { sshAuthMountPath = '/root/.ssh' } = training.mlPolicy?.mpi ?? {};
  const keys = { volume: keysVolume(training), mountPath: sshAuthMountPath };
  const hostfile = { volume: hostfileVolume(training), mountPath: HOSTFILE_DIRECTORY };
  const env = envVars({
    OMPI_MCA_orte_default_hostfile: `${HOSTFILE_DIRECTORY}/hostfile`,
    OMPI_MCA_orte_keep_fqdn_hostnames: 'true',
    OMPI_MCA_orte_set_default_slots: slots(training),
    OMPI_MCA_plm_rsh_args: '-o ConnectionAttempts=10',
  });
  return [
    { replicatedJob: NODE, container: NODE, volumes: [keys] },
    { replicatedJob: LAUNCHER, container: NODE, volumes: [keys, hostfile], env },
  ];
}

export function mpiFiles(training: Training): MpiFiles {
  const { name: job, subdomain, mlPolicy, replicatedJobs } = training;
  const ending = `.${subdomain} slots=${slots(training)}\n`;
  const launcher = replicatedJobs.find(({ name }) => name === LAUNCHER);
  return {
    secretName: secretName(training),
    configMapName: configMapName(training),
    launcher: launcher && launcher.jobs * launcher.podsPerJob === 1 ? podHostname(job, LAUNCHER) : undefined,
    // A getter, so that a job with too many pods can be resolved, and refused for its size, without a line for each.
    get hostfile() {
      let text = '';
      for (const { name, jobs, podsPerJob } of replicatedJobs) {
        if (name !== NODE && !(name === LAUNCHER && mlPolicy?.mpi?.runLauncherAsNode)) continue;
        for (let jobIndex = 0; jobIndex < jobs; jobIndex += 1)
          for (let podIndex = 0; podIndex < podsPerJob; podIndex += 1)
            text += podHostname(job, name, jobIndex, podIndex) + ending;
      }
      return text;
    },
  };
}

/** The API server defaults the runtime's number to 1, so 1 is taken to mean that it has none. */
function slots({ trainer, mlPolicy, gpus }: Training): number {
  const fromRuntime = mlPolicy?.mpi?.numProcPerNode ?? 1;
  return trainer.numProcPerNode ?? (fromRuntime === 1 ? Math.max(gpus, 1) : fromRuntime);
}

const keysVolume = (training: Training): Volume => ({
  name: 'mpi-ssh-auth',
  secret: {
    secretName: secretName(training),
    defaultMode: 0o400,
    items: [
      { key: 'ssh-privatekey', path: 'id_rsa', mode: 0o640 },
      { key: 'ssh-publickey', path: 'id_rsa.pub', mode: 0o644 },
      { key: 'ssh-publickey', path: 'authorized_keys', mode: 0o644 },
    ],
  },
});

const hostfileVolume = (training: Training): Volume => ({
  name: 'mpi-hostfile',
  configMap: { name: configMapName(training), items: [{ key: 'hostfile', path: 'hostfile', mode: 0o444 }] },
});
