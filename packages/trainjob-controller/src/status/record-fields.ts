// The start time and the waits, which the other kinds have in their status, go into a TrainJob's record.

import {
  type EventSpec,
  type LoadedRecord,
  type Plan,
  recordPatch,
  waitsIn,
  withWaits,
} from '@muster/controller-runtime';
import { RECORD_ANNOTATION, trainingRecord, type TrainingRecord } from '@muster/crd-schema';

type Loaded = LoadedRecord<TrainingRecord>;

/** The record that the job has once the plan's patch is stored. */
export function recordAfter({ patch }: Pick<Plan, 'patch'>, { record }: Loaded): TrainingRecord {
  const parsed = trainingRecord.parse(patch?.value.metadata?.annotations?.[RECORD_ANNOTATION], record.uid);
  return parsed.kind === 'valid' ? { ...parsed.record, revision: record.revision } : record;
}

/** The first few waits, shortened as in a status message. */
export function waitsField(waits: readonly EventSpec[]): string[] | undefined {
  // That the record cannot be written is the one wait which it cannot hold. To try would make the refusal last for ever.
  const named = waitsIn(
    withWaits(
      '',
      waits.filter(({ reason }) => reason !== 'FailedUpdate'),
    ),
  );
  return named.length > 0 ? named : undefined;
}

/** The plan, with a patch that stores `record`. A plan that had no patch does not come to depend on one. */
export function storing<Status>(plan: Plan<Status>, loaded: Loaded, record: TrainingRecord): Plan<Status> {
  const { patch } = recordPatch(trainingRecord, loaded, record);
  if (!patch) return plan;
  if (plan.patch) return { ...plan, patch: { ...plan.patch, value: patch.value } };
  return { ...plan, patch, withoutPatch: { ...plan.withoutPatch, actions: plan.actions } };
}
