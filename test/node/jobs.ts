import type { MPIJobSpec, RestartPolicy, RunPolicy, TFJobSpec, TrainingJob } from '@muster/crd-schema';

interface ShellOptions {
  readonly image?: string;
  readonly restartPolicy?: RestartPolicy;
  readonly runPolicy?: RunPolicy;
}

const template = (name: string, script: string, image = 'busybox') => ({
  spec: { terminationGracePeriodSeconds: 5, containers: [{ name, image, command: ['sh', '-c', script] }] },
});

/** A TFJob whose one worker runs a shell script. */
export function shellJob(
  name: string,
  script: string,
  { image, restartPolicy = 'Never', runPolicy = {} }: ShellOptions = {},
): TrainingJob<TFJobSpec> {
  const Worker = { replicas: 1, restartPolicy, template: template('tensorflow', script, image) };
  return {
    apiVersion: 'kubeflow.org/v1',
    kind: 'TFJob',
    metadata: { name },
    spec: { runPolicy, tfReplicaSpecs: { Worker } },
  };
}

/** An MPIJob whose launcher runs a shell script, and whose two workers take a while to start. */
export function launcherJob(name: string, script: string): TrainingJob<MPIJobSpec> {
  const { spec } = template('mpi', 'sleep 3600');
  const initContainers = [{ name: 'slow', image: 'busybox', command: ['sleep', '8'] }];
  const mpiReplicaSpecs = {
    Launcher: { replicas: 1, template: template('mpi', script) },
    Worker: { replicas: 2, template: { spec: { ...spec, initContainers } } },
  };
  return {
    apiVersion: 'kubeflow.org/v1',
    kind: 'MPIJob',
    metadata: { name },
    spec: { mpiReplicaSpecs },
  };
}
