// The errors behind a job's failures. The operator records them, unless it is an older one or could not read the log.
// They then come from a log that still exists, or from a termination message.

import type { Incident, RecordedError } from '@muster/crd-schema';
import type { Stored } from '@muster/kube-client';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import { describeError, findError, isOwnError } from '@muster/log-errors';
import type { JobEvidence } from '../evidence.ts';
import { isCrash, isRejection, type ProblemPod } from '../pods/problem.ts';
import { lines } from '../text.ts';

/** The summary of a container's exit, up to the colon after which an older operator put the message's last line. */
const EXIT_SUMMARY = /^pod [^:]* failed with exit code [^:]*/;

/** Whether `first.message` is the container's termination message, and not Kubernetes' explanation. */
export function isContainerExit({ reason, first }: Incident): boolean {
  return ['Error', 'OOMKilled'].includes(reason) && !!first?.exitCode && !isRejection(first.message);
}

/** The pod of this name that took part in the incident. Its replacement has the same name, but not its log. */
export function podOfIncident(
  incident: Incident,
  name: string | undefined,
  pods: JobEvidence['pods'],
): Stored<Pod> | undefined {
  if (incident.recoveredAt && incident.action !== 'Fail') return undefined;
  return pods?.find(
    ({ metadata }) =>
      metadata.name === name &&
      !metadata.deletionTimestamp &&
      Date.parse(metadata.creationTimestamp ?? '') <= Date.parse(incident.at),
  );
}

/** An error of a rank's own explains more than one that only says that a peer has gone. */
export function likeliestError(errors: readonly (RecordedError | undefined)[]): RecordedError | undefined {
  const [first, ...others] = errors.filter((error) => error !== undefined);
  if (first?.kind !== 'PeerFailure') return first;
  return others.find(isOwnError) ?? first;
}

/** The history, with an error and a summary to match for each incident that has none and can be given one. */
export function withErrors(
  history: readonly Incident[],
  { loggedErrors = [], pods }: JobEvidence,
): Incident[] {
  return history.map((incident, at) => {
    const { first, summary } = incident;
    if (incident.error || !first || !isContainerExit(incident)) return incident;
    const logged =
      at === history.length - 1 ? loggedErrors.filter(({ pod }) => podOfIncident(incident, pod, pods)) : [];
    const inMessage = findError(first.message ?? '');
    const own =
      logged.find(({ pod }) => pod === first.pod) ?? (inMessage && { ...inMessage, pod: first.pod });
    const error = own && likeliestError([own, ...logged]);
    const exit = EXIT_SUMMARY.exec(summary)?.[0] ?? summary;
    return error
      ? { ...incident, error, summary: `${exit}: ${describeError(error)}` }
      : { ...incident, summary: exit };
  });
}

/** A condition's message quotes the last incident's summary, so it needs the same correction. */
export function withCorrectedSummary(
  message: string,
  recorded: Incident | undefined,
  corrected: Incident | undefined,
): string {
  return recorded && corrected ? message.replace(recorded.summary, () => corrected.summary) : message;
}

/**
 * The problems, with the errors from their logs. Among the crashes that could be the root cause, the one that the last
 * incident names comes first, since the time of a container's latest exit does not show which pod began a crash loop.
 */
export function withRootCauseFirst(
  problems: readonly ProblemPod[],
  incident: Incident | undefined,
  { loggedErrors = [] }: JobEvidence,
): ProblemPod[] {
  const open = incident?.recoveredAt ? undefined : incident;
  const known = [...(open?.error ? [open.error] : []), ...loggedErrors];
  const all = problems.map((problem) => {
    const error = isCrash(problem) && known.find(({ pod }) => pod === problem.pod.metadata.name);
    return error ? { ...problem, error } : problem;
  });
  const [first] = all;
  if (!first || !isCrash(first)) return all;
  const rivals = all.filter(
    (each) => isCrash(each) && (each.cause === 'OutOfMemory') === (first.cause === 'OutOfMemory'),
  );
  const names = lines(
    open?.error?.pod,
    open?.first?.pod,
    first.error && likeliestError(rivals.map(({ error }) => error))?.pod,
  );
  const [root = first] = names.flatMap((name) => rivals.filter(({ pod }) => pod.metadata.name === name));
  return [root, ...all.filter((each) => each !== root)];
}
