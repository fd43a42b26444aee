// A failed pod that the operator does not replace stays in view, and must go into the history only once.

import type { TrainingRecord } from '@muster/crd-schema';
import type { ReplicaStates } from '../pods/replica-states.ts';
import type { Failure } from '../recovery/failure.ts';
import { indexesOf, type ReplicaRef } from './pending-deletions.ts';

export function isFailureNoted({ notedFailures }: TrainingRecord, { type, index }: ReplicaRef): boolean {
  return notedFailures?.get(type)?.has(index) ?? false;
}

/** The record's `notedFailures`, with those in `added`, and without the replicas that have a new pod or none. */
export function notedFailures(
  record: TrainingRecord,
  replicas: ReplicaStates,
  added: readonly Failure[],
): TrainingRecord['notedFailures'] {
  if (!record.notedFailures && added.length === 0) return undefined;
  const isNew = new Set(added.map(({ replica }) => replica));
  const noted = replicas
    .inState('failed', 'disrupted')
    .filter((replica) => isNew.has(replica) || isFailureNoted(record, replica));
  return noted.length > 0 ? indexesOf(noted) : undefined;
}
