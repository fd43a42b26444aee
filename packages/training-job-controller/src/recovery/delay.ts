import { timestamp } from '@muster/controller-runtime';
import type { TrainingRecord } from '@muster/crd-schema';
import { lastIncident } from './history.ts';

const FIRST_DELAY_MS = 2000;
const LONGEST_DELAY_MS = 5 * 60_000;
/** After this long without an incident, the next delay is the first delay again. */
const RESET_AFTER_MS = 10 * 60_000;

/** The restart delay, which doubles with each incident that soon follows another. `record` is from before the incident. */
export function delayAfter(
  record: TrainingRecord,
  now: number,
): Pick<TrainingRecord, 'streak' | 'notBefore'> {
  const healthySince = Math.max(
    Date.parse(lastIncident(record)?.at ?? '') || 0,
    Date.parse(record.notBefore ?? '') || 0,
  );
  const streak = now - healthySince < RESET_AFTER_MS ? (record.streak ?? 0) + 1 : 1;
  return {
    streak,
    notBefore: timestamp(now + Math.min(FIRST_DELAY_MS * 2 ** (streak - 1), LONGEST_DELAY_MS)),
  };
}

/** When the delay ends, if it has not yet. A time beyond the longest delay comes from an edited record, and is ignored. */
export function delayedUntil({ notBefore }: TrainingRecord, now: number): number | undefined {
  const until = Date.parse(notBefore ?? '');
  return until > now && until <= now + LONGEST_DELAY_MS ? until : undefined;
}
