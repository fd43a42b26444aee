import type { Incident, RecordedError } from '@muster/crd-schema';
import type { JobEvidence } from '../evidence.ts';
import { type LastOutput, lastOutputOf } from '../logs/last-output.ts';
import { isCrash } from '../pods/problem.ts';
import { wrapperStateOf } from '../pods/wrapper.ts';
import { lines } from '../text.ts';
import { withCorrectedSummary } from './errors.ts';
import { factsOf, lastIncident } from './facts.ts';
import { repeatingIncident } from './repeated-failure.ts';

/** Pods that were created before their template was edited. */
export interface OutdatedPods {
  readonly pods: readonly string[];
  /** What differs, such as `image` or `env LR`. */
  readonly fields: readonly string[];
}

export interface JobProgress {
  /** The job's history. An incident that the operator recorded without an error has one here, if it can be found. */
  readonly history: readonly Incident[];
  /** The error that ended the job, or from which it has not recovered. */
  readonly error: RecordedError | undefined;
  /** The pods with a container that keeps exiting, even if it runs at this moment. The likeliest cause comes first. */
  readonly crashLooping: readonly string[];
  readonly lastOutput: LastOutput | undefined;
  readonly outdated: OutdatedPods | undefined;
  /** A message of the job's status, with the last incident told as in `history`. */
  corrected(message: string): string;
}

/** What a job's pods and logs add to its status. It is pure, and agrees with `diagnose` on the same evidence. */
export function jobProgressOf(evidence: JobEvidence, now: number): JobProgress {
  const facts = factsOf(evidence, now);
  const { history, problems, outdated, record } = facts;
  const incident = lastIncident(facts);
  const crashes = facts.condition('Succeeded') ? [] : problems.filter(isCrash);
  const repeating = repeatingIncident(facts);
  const isOpen = repeating ?? !(incident?.recoveredAt || incident?.inPlace || facts.condition('Succeeded'));
  const looping = crashes.filter(
    ({ cause, pod }) =>
      cause !== 'ReplicaFailed' &&
      // A wrapper does not run its command again until the whole job restarts.
      !wrapperStateOf(pod)?.crash &&
      pod.status?.phase !== 'Failed' &&
      pod.spec?.restartPolicy !== 'Never' &&
      !pod.metadata.deletionTimestamp,
  );
  return {
    history,
    error:
      incident?.action === 'Fail'
        ? incident.error
        : ((isOpen ? incident?.error : undefined) ?? crashes[0]?.error),
    crashLooping:
      looping.length > 0
        ? looping.map(({ pod }) => pod.metadata.name)
        : lines(repeating?.inPlace && repeating.first?.pod),
    lastOutput: lastOutputOf(evidence),
    outdated:
      outdated.size > 0
        ? { pods: [...outdated.keys()], fields: [...new Set([...outdated.values()].flat())] }
        : undefined,
    corrected: (message) => withCorrectedSummary(message, record.history?.at(-1), incident),
  };
}
