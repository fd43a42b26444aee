import {
  RECORD_ANNOTATION,
  type RuntimeObject,
  type TrainingJob,
  trainingRecord,
  type TrainJobObject,
  validateRuntime,
} from '@muster/crd-schema';
import type { Stored } from '@muster/kube-client';
import { resolveTrainJob } from '../resolve/resolve.ts';
import type { EngineSpec } from './kind.ts';
import { engineSpecOf, withoutRuntime } from './spec.ts';
import { engineStatusOf, withRecordedWaits } from './status.ts';

/**
 * A TrainJob in the form of the other kinds, for code that reads those. Its kind is `trainJobKind`. Never store it.
 * Without a valid runtime its replica types come from the status, and have empty templates.
 */
export function asTrainingJob(
  job: Stored<TrainJobObject>,
  runtime: RuntimeObject | undefined,
): Stored<TrainingJob<EngineSpec>> {
  const { metadata, status = {} } = job;
  const { annotations = {}, uid } = metadata;
  const parsed = trainingRecord.parse(annotations[RECORD_ANNOTATION], uid);
  const record = parsed.kind === 'valid' ? parsed.record : trainingRecord.empty(uid);
  const isUsable = runtime && validateRuntime(runtime, { stored: true }).errors.length === 0;
  const resolved = isUsable ? resolveTrainJob(job, runtime) : withoutRuntime(job);
  const state = { metadata, status, record };
  return {
    ...job,
    spec: engineSpecOf({ ...job, annotations }, resolved, record.defaults),
    status: withRecordedWaits(state, engineStatusOf(state, resolved)),
  };
}
