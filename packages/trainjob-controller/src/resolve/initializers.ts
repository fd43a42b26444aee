import type { TrainJobSpec } from '@muster/crd-schema';
import type { TargetedChange } from './container-changes.ts';
import type { ReplicatedJob } from './resolved-job.ts';

/** The job's settings for each initializer go to the container that is named as its step. */
export function initializerChanges(
  initializer: TrainJobSpec['initializer'],
  replicatedJobs: readonly ReplicatedJob[],
): TargetedChange[] {
  const byStep = new Map([
    ['dataset-initializer', initializer?.dataset],
    ['model-initializer', initializer?.model],
  ]);
  return replicatedJobs.flatMap(({ name, step = '' }) => {
    const settings = byStep.get(step);
    if (!settings) return [];
    const { storageUri, env = [], secretRef } = settings;
    return {
      replicatedJob: name,
      container: step,
      env: storageUri === undefined ? env : [{ name: 'STORAGE_URI', value: storageUri }, ...env],
      envFrom: secretRef && { secretRef },
    };
  });
}
