import { isNewer } from '@muster/controller-runtime';
import type { Failure } from './failure.ts';

const SIGABRT = 134;
/** The kubelet looks at its containers once a second, and times are rounded down to one. */
const REPORTING_MS = 2000;

/** A rank that loses its peer raises an error or aborts. It is not killed, and does not run out of memory. */
export function suspicion({ reasons, exit }: Failure): number {
  if (reasons.includes('Disrupted')) return 3;
  if (reasons.includes('OOMKilled')) return 2;
  return exit && exit.code > 128 && exit.code !== SIGABRT ? 1 : 0;
}

const timeOf = ({ at }: Failure): number => Date.parse(at ?? '') || Number.MAX_SAFE_INTEGER;
const versionOf = ({ member }: Failure): string => member?.pod?.metadata.resourceVersion ?? '0';

/** The likeliest cause first: the earliest; within one second the most suspicious; then the first to be reported. */
export function byBlame(failures: readonly Failure[]): Failure[] {
  return failures.toSorted(
    (a, b) =>
      timeOf(a) - timeOf(b) || suspicion(b) - suspicion(a) || (isNewer(versionOf(a), versionOf(b)) ? 1 : -1),
  );
}

/**
 * Until when to wait for more reports, if at all. The rank that was dragged down may be reported before the one that
 * dragged it, and judging at once would blame the wrong one.
 */
export function gatherUntil(first: Failure, now: number): number | undefined {
  const age = now - timeOf(first);
  return suspicion(first) === 0 && age >= 0 && age < REPORTING_MS ? timeOf(first) + REPORTING_MS : undefined;
}
