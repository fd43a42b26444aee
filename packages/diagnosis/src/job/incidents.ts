import type { Incident } from '@muster/crd-schema';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import { describeError } from '@muster/log-errors';
import { adviceFor } from '../advice/advice.ts';
import type { AdviceSubject } from '../advice/subject.ts';
import type { Cause, Finding } from '../finding.ts';
import { consequenceNote, isRejection } from '../pods/problem.ts';
import { wrapperStateOf } from '../pods/wrapper.ts';
import { ago, counted, lines, quoted, sentence } from '../text.ts';
import { subjectOf } from './advice-subject.ts';
import { isContainerExit, podOfIncident } from './errors.ts';
import type { Facts } from './facts.ts';
import { explainStall } from './stalls.ts';

/** From this many identical failures in a row, they are taken to be a bug and not bad luck. */
export const REPEATS_OF_A_BUG = 3;

const CAUSE_OF = new Map<string, Cause>([
  ['OOMKilled', 'OutOfMemory'],
  ['Evicted', 'Evicted'],
  ['StorageLimitExceeded', 'Evicted'],
  ['Preempted', 'Preempted'],
  ['Deleted', 'PodDeleted'],
  ['NodeLost', 'NodeLost'],
  ['Stalled', 'Stalled'],
  ['StartupDeadline', 'StartupDeadline'],
  ['Requested', 'Restarting'],
]);

/** The node to name in an explanation. A reader would suspect it, so there is none for an error that keeps returning. */
function suspectNode({ first, repeats = 1, blamesNoNode }: Incident): string | undefined {
  return blamesNoNode || repeats >= REPEATS_OF_A_BUG ? undefined : first?.node;
}

function describeIncident(incident: Incident, now: number): string {
  const { attempt, at, summary, first } = incident;
  const because = suspectNode(incident) ? summary : summary.replace(` on node ${first?.node}`, '');
  const what = incident.tolerated
    ? `It went on ${ago(at, now)}, although`
    : `Attempt ${attempt} ended ${ago(at, now)} because`;
  return sentence(`${what} ${quoted(because)}`);
}

/** Explains an incident in the job's record. This works after the pods have been deleted. */
export function explainIncident(incident: Incident, facts: Facts): Finding {
  const { first, others, error, signature, logProblem } = incident;
  const { history, now } = facts;
  const cause = causeOf(incident);
  const subject = subjectOfIncident(incident, facts);
  const stall = cause === 'Stalled' ? explainStall(facts, incident.summary, subject) : undefined;
  const [earliest] = history;
  // Each crash of a loop is an incident, and which pod happened to begin an earlier one would only be a second answer.
  const addsEarliest =
    earliest &&
    earliest !== incident &&
    !(earliest.inPlace && incident.inPlace) &&
    !(signature && earliest.signature === signature);
  return {
    cause,
    summary: describeIncident(incident, now),
    evidence: lines(
      first && `First to fail: ${describeFirst(first, incident)}`,
      ...errorLines(incident),
      !error && logProblem && `Its log could not be read: ${quoted(logProblem)}`,
      !!others?.count &&
        `${counted(others.count, 'other replica')} failed after it: ${others.pods.join(', ')}${others.count > others.pods.length ? ', ...' : ''}`,
      ...(stall?.evidence ?? []),
      podsNote(incident),
      addsEarliest && describeIncident(earliest, now),
    ),
    next: stall?.next ?? adviceFor(cause, subject),
    ...(error && { error }),
  };
}

/** What became of the pods of a job that asks to restart in place. */
function podsNote({ keepsPods, recreatedBecause, recoveredAt }: Incident): string | undefined {
  if (recreatedBecause)
    return sentence(
      `All pods were re-created, and not restarted in place, because ${quoted(recreatedBecause)}`,
    );
  return keepsPods && recoveredAt && 'It then restarted in place, and kept its healthy pods.';
}

function isInWrapper(pod: Pod | undefined, { first }: Incident): boolean {
  const wrapped = pod && wrapperStateOf(pod)?.container;
  return !!wrapped && wrapped === (first?.container ?? wrapped);
}

/** A termination message is not quoted, since it may be only the end of a launcher's banner. Its error is. */
function errorLines(incident: Incident): string[] {
  const { first, error, summary } = incident;
  const message = !isContainerExit(incident) && first?.message;
  return lines(
    message && `Its message: ${quoted(message)}`,
    error &&
      !quoted(summary).includes(quoted(describeError(error))) &&
      `Its error: ${quoted(describeError(error))}`,
    error &&
      first &&
      error.pod !== first.pod &&
      `The error is in the log of ${error.pod}. ${first.pod} exited first, as a consequence.`,
    consequenceNote(error),
  );
}

function subjectOfIncident(incident: Incident, facts: Facts): AdviceSubject {
  const { first, error, reason } = incident;
  const subject = subjectOf(facts, first?.type);
  const pod = podOfIncident(incident, error?.pod ?? first?.pod, facts.pods);
  const container = pod?.status?.containerStatuses?.find(({ name }) => name === first?.container);
  return {
    ...subject,
    pod: pod?.metadata.name,
    spec: pod?.spec ?? subject.spec,
    container: first?.container,
    node: first?.node,
    hasRestarted: !!container?.restartCount && !container.state?.terminated,
    hasWrapper: isInWrapper(pod, incident),
    reason,
    detail: first?.message,
    editedFields: pod && facts.outdated.get(pod.metadata.name),
    error,
    incident,
    keptLog: keptLogOf(incident, facts),
  };
}

function keptLogOf({ attempt, logProblem }: Incident, { keptAttempts }: Facts): AdviceSubject['keptLog'] {
  if (keptAttempts) return keptAttempts.includes(attempt) ? 'kept' : 'absent';
  return logProblem ? 'absent' : 'unknown';
}

function causeOf({ reason, first }: Incident): Cause {
  return CAUSE_OF.get(reason) ?? (isRejection(first?.message) ? 'PodRejected' : 'ReplicaFailed');
}

function describeFirst(
  { pod, container, exitCode }: NonNullable<Incident['first']>,
  incident: Incident,
): string {
  const node = suspectNode(incident);
  const facts = lines(
    node && `on node ${node}`,
    container && `container ${container}`,
    exitCode !== undefined && `exit code ${exitCode}`,
    incident.reason,
  );
  return [pod, ...facts].join(', ');
}
