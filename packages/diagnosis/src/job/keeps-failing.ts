import { CAUSES, type Finding } from '../finding.ts';
import { lines, span } from '../text.ts';
import { type Facts, lastIncident } from './facts.ts';
import { explainIncident, REPEATS_OF_A_BUG } from './incidents.ts';
import { hasOutlivedFailures, RETRYING } from './repeated-failure.ts';

/** Failures that are further apart are taken for bad luck. A hang also has to last for the stall timeout. */
const CLOSE_TOGETHER_MS = 60 * 60_000;

/**
 * Replaces the `present` finding for a job that looks well between failures which have no one error, as when every attempt
 * hangs. Only failures that use a retry count, so a job is not blamed for drains and preemptions.
 */
export function keepsFailing(facts: Facts, present: Finding): Finding | undefined {
  const { history, job, policy, runPolicy, record, kubectlArgs, now } = facts;
  const last = lastIncident(facts);
  if (!last || !RETRYING.includes(present.cause) || CAUSES[present.cause] === 'stuck') return undefined;
  // Resuming gives a job a new start time, and a user suspends it or restarts it in order to correct it.
  const sinceCorrected = history
    .slice(history.findLastIndex(({ reason }) => reason === 'Requested') + 1)
    .filter(({ at }) => !(Date.parse(at) < Date.parse(job.status?.startTime ?? '')));
  const failures = sinceCorrected.filter(({ action }) => action === 'Restart').slice(-REPEATS_OF_A_BUG);
  const [first, latest] = [failures[0], failures.at(-1)];
  if (!first || !latest || failures.length < REPEATS_OF_A_BUG) return undefined;

  const times = [...failures.map(({ at }) => Date.parse(at)), now];
  const longestGap = Math.max(...times.slice(1).map((at, index) => at - (times[index] ?? at)));
  if (longestGap > CLOSE_TOGETHER_MS + (policy.stallTimeoutMs ?? 0)) return undefined;
  if (hasOutlivedFailures(facts, last, history.length - history.indexOf(first))) return undefined;

  const finding = explainIncident(latest, facts);
  const verb = failures.every(({ reason }) => reason === 'Stalled') ? 'stalled' : 'failed';
  const { backoffLimit } = runPolicy;
  return {
    ...finding,
    cause: latest.inPlace ? 'CrashLoop' : 'KeepsFailing',
    summary: `It has ${verb} ${failures.length} times in the last ${span(now - Date.parse(first.at))}, and is being tried again.`,
    evidence: lines(
      finding.summary,
      ...finding.evidence,
      backoffLimit !== undefined &&
        !latest.inPlace &&
        `It has used ${record.replacements} of its ${backoffLimit} retries.`,
    ),
    next: [...finding.next, `To stop retrying until you resume it: kubectl muster suspend ${kubectlArgs}`],
  };
}
