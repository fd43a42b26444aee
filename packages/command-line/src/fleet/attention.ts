import { trainingRecord } from '@muster/crd-schema';
import type { Workload } from '../cluster/workload.ts';
import { recordOf } from '../report/record.ts';
import { conditionOf } from '../report/state.ts';
import type { FleetEntry } from './fleet.ts';

/**
 * Why a workload needs attention, the most urgent first.
 *
 * - `stuck`: its outlook is `stuck`, or it could not be diagnosed.
 * - `silent`: it looks healthy, but no replica has written a line for 30 minutes.
 * - `waiting`: it has waited for 30 minutes, and holds accelerators.
 * - `failed`: it failed in the last day, or its pods still hold accelerators.
 * - `failed-earlier`: it failed before that, and holds none.
 */
export const ATTENTION_ORDER = ['stuck', 'silent', 'waiting', 'failed', 'failed-earlier'] as const;
export type Attention = (typeof ATTENTION_ORDER)[number];

/** Longer than pulling a large image, or than a pause for a checkpoint or an evaluation, usually takes. */
const LONG_MS = 30 * 60_000;
const DAY_MS = 24 * 60 * 60_000;

export function attentionOf(
  { workload, diagnosis, heldAccelerators, isUndiagnosed }: FleetEntry,
  now: number,
): { attention?: Attention; since?: string } {
  const age = (since: string | undefined): number => now - Date.parse(since ?? '');
  const found = (attention: Attention, since?: string) => ({ attention, ...(since && { since }) });
  if (diagnosis.outlook === 'stuck' || isUndiagnosed) return found('stuck');
  if (age(diagnosis.silentSince) >= LONG_MS) return found('silent', diagnosis.silentSince);
  if (diagnosis.outlook === 'failed') {
    const at = failedAt(workload);
    return found(heldAccelerators === 0 && age(at) > DAY_MS ? 'failed-earlier' : 'failed', at);
  }
  const since = diagnosis.outlook === 'waiting' && heldAccelerators > 0 ? waitingSince(workload) : undefined;
  return age(since) >= LONG_MS ? found('waiting', since) : {};
}

function failedAt(workload: Workload): string | undefined {
  if (workload.type !== 'job') return undefined;
  return workload.object.status?.completionTime ?? conditionOf(workload)?.lastTransitionTime;
}

/**
 * The time account says since when a job has been starting or recovering, which its conditions do not: one running
 * replica is enough for `Running`. For a job without an account, it is the last time that the status changed.
 */
function waitingSince(workload: Workload): string | undefined {
  if (workload.type !== 'job') return undefined;
  const { creationTimestamp, deletionTimestamp } = workload.object.metadata;
  if (deletionTimestamp) return deletionTimestamp;
  const { time } = recordOf(trainingRecord, workload).record;
  // The operator still counts it as running, so the wait has only just begun.
  if (time?.phase === 'running') return undefined;
  const condition = conditionOf(workload);
  return time?.since ?? condition?.lastUpdateTime ?? condition?.lastTransitionTime ?? creationTimestamp;
}
