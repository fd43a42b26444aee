import { timestamp } from '@muster/controller-runtime';
import type { TrainingRecord } from '@muster/crd-schema';
import { lastIncident } from './history.ts';

const FIRST_DELAY_MS = 2000;
const LONGEST_DELAY_MS = 5 * 60_000;
/** A job that has gone this long without an incident starts over at the first delay. */
const FORGIVEN_AFTER_MS = 10 * 60_000;

/** Holds new pods back for a time that doubles with each quick failure. `record` is from before the incident. */
export function delayAfter(
  record: TrainingRecord,
  now: number,
): Pick<TrainingRecord, 'streak' | 'notBefore'> {
  const calmSince = Math.max(
    Date.parse(lastIncident(record)?.at ?? '') || 0,
    Date.parse(record.notBefore ?? '') || 0,
  );
  const streak = now - calmSince < FORGIVEN_AFTER_MS ? (record.streak ?? 0) + 1 : 1;
  return {
    streak,
    notBefore: timestamp(now + Math.min(FIRST_DELAY_MS * 2 ** (streak - 1), LONGEST_DELAY_MS)),
  };
}

/** When the delay ends, if it has not. An edited record cannot make it longer than the longest. */
export function delayedUntil({ notBefore }: TrainingRecord, now: number): number | undefined {
  const until = Date.parse(notBefore ?? '');
  return until > now && until <= now + LONGEST_DELAY_MS ? until : undefined;
}
