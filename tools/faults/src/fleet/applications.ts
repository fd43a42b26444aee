import type { TestEnv } from '../env/env.ts';
import { Random } from '../env/random.ts';
import type { Uniffle } from '../shuffle/uniffle.ts';

const MINUTE_MS = 60_000;
/** How many of a hundred applications are of each length. */
const SHARES = { short: 80, medium: 17, long: 3 };
const MINUTES = { short: [1, 5], medium: [10, 30], long: [60, 240] } as const;
export const LONGEST_APPLICATION_MS = MINUTES.long[1] * MINUTE_MS;

/** The default of `rss.coordinator.shuffle.nodes.max`. */
const SERVERS_PER_APPLICATION = 9;
/** Three a minute for 400 shuffle servers. Each is then about as busy in a fleet of any size. */
const ARRIVALS_PER_SERVER_MINUTE = 3 / 400;
/** A shuffle server keeps a finished application until that expires. */
const EXPIRY_MS = MINUTE_MS;

/**
 * Submits applications of mixed length from now on, at random times and to random shuffle servers. They come at the
 * rate that is usual for a fleet of `servers`.
 */
export function submitApplications(
  { clock, random: shared }: TestEnv,
  uniffle: Uniffle,
  servers: number,
): void {
  // With a generator of their own, the same applications arrive whatever the operator does.
  const random = new Random(shared.between(0, 2 ** 30));
  const choose = <T>(offered: readonly T[]): T[] => {
    const left = [...offered];
    return Array.from({ length: SERVERS_PER_APPLICATION }).flatMap(() =>
      left.splice(shared.between(0, left.length - 1), 1),
    );
  };
  const submit = (): void => {
    const [min, max] = MINUTES[random.weighted(SHARES)];
    uniffle.submit(random.between(min * MINUTE_MS, max * MINUTE_MS) + EXPIRY_MS, choose);
    const meanGapMs = MINUTE_MS / (servers * ARRIVALS_PER_SERVER_MINUTE);
    clock.after(Math.round(-meanGapMs * Math.log(1 - random.fraction())), submit);
  };
  submit();
}
