import { type Incident, TrainingAnnotation } from '@muster/crd-schema';
import { describeError, errorSignature, type LoggedError } from '@muster/log-errors';
import type { Cause, Finding } from '../finding.ts';
import { lines, quoted, sentence, span } from '../text.ts';
import { podOfIncident } from './errors.ts';
import { type Facts, lastIncident } from './facts.ts';
import { explainIncident, REPEATS_OF_A_BUG } from './incidents.ts';
import { mainState } from './main-container.ts';
import { rerun } from '../advice/commands.ts';
import { advisedTrainJobOf } from './advice-subject.ts';

/** What a job passes through between one failure and the next. Any other cause keeps it from even trying. */
export const RETRYING: readonly Cause[] = [
  'Restarting',
  'WaitingAtBarrier',
  'BackingOff',
  'WaitingForGang',
  'WaitingForMaster',
  'Starting',
  'Waiting',
  'Unknown',
  'Healthy',
  'CrashLoop',
  'ReplicaFailed',
  'OutOfMemory',
];
/** An attempt has outlived the failing ones once it has run for twice as long as the longest, and this much more. */
const MARGIN_MS = 60_000;
/** The kubelet's longest delay before it restarts a container. */
const MAX_CRASH_BACKOFF_MS = 5 * 60_000;

/** The last incident, if its error keeps returning and the present attempt is likely to end with it too. */
export function repeatingIncident(facts: Facts): Incident | undefined {
  const incident = lastIncident(facts);
  if (!incident || (incident.repeats ?? 1) < REPEATS_OF_A_BUG || incident.action === 'Fail') return undefined;
  if (facts.condition('Failed') || facts.condition('Succeeded')) return undefined;
  // Resuming gives a job a new start time and new pods, and a user suspends it in order to correct it.
  if (Date.parse(facts.job.status?.startTime ?? '') > Date.parse(incident.at)) return undefined;
  return hasOutlivedFailures(facts, incident, incident.repeats) ? undefined : incident;
}

/** Replaces the `present` finding for a job that is only on its way to the same error again. */
export function repeatedFailure(facts: Facts, present: Finding): Finding | undefined {
  const incident = repeatingIncident(facts);
  if (!incident || !RETRYING.includes(present.cause)) return undefined;

  const { policy, runPolicy, kubectlArgs, record, now } = facts;
  const finding = explainRepeats(incident, facts);
  const delay = Date.parse(record.notBefore ?? '') - now;
  const isUnbounded = policy.identicalFailureLimit === undefined && runPolicy.backoffLimit === undefined;
  const namesRestart = finding.next.some((line) => /kubectl muster (restart|rerun)/.test(line));
  const trainJob = advisedTrainJobOf(facts, incident.first?.type);
  const afterCorrection = trainJob
    ? rerun({ kubectlArgs, trainJob })
    : `Once the code or the template is corrected: kubectl muster restart ${kubectlArgs}`;
  const loopCause = incident.reason === 'OOMKilled' ? 'OutOfMemory' : 'CrashLoop';
  return {
    ...finding,
    // Scripts know a container that the kubelet keeps restarting by these causes, and both are `stuck` already.
    cause: incident.inPlace ? loopCause : finding.cause,
    evidence: lines(...finding.evidence, delay > 0 && `It tries again in ${span(delay)}.`),
    next: lines(
      ...finding.next,
      !namesRestart && afterCorrection,
      `To stop retrying until you resume it: kubectl muster suspend ${kubectlArgs}`,
      isUnbounded &&
        `To have such a job fail by itself, annotate it with ${TrainingAnnotation.identicalFailureLimit}: "${REPEATS_OF_A_BUG}".`,
    ),
  };
}

export function explainRepeats(incident: Incident, facts: Facts): Finding {
  const { error, repeats = 1, reason, blamesNoNode, inPlace } = incident;
  const root = explainIncident(incident, facts);
  const what = reason === 'OOMKilled' ? 'it ran out of memory' : error && quoted(describeError(error));
  const count = `It has failed with the same error ${repeats} times in a row, so retrying will not help`;
  return {
    ...root,
    cause: 'RepeatedFailure',
    summary: repeats > 1 ? sentence(lines(count, what).join(': ')) : root.summary,
    evidence: lines(
      !what && repeats > 1 && root.summary,
      ...root.evidence,
      blamesNoNode && 'It has occurred on more than one node, so no node is at fault.',
      hardwareNote(incident),
      inPlace && incident.action !== 'Fail' && 'The kubelet keeps restarting the container.',
    ),
  };
}

/** A broken GPU also gives the same error every time, for as long as the replica returns to its node. */
function hardwareNote({ error, first, blamesNoNode }: Incident): string | false {
  const node = error?.node ?? first?.node;
  const isOfGpu = error?.kind === 'Exception' && /CUDA error|\bECC\b|NVLink|\bXid\b/.test(error.text);
  return (
    isOfGpu &&
    !blamesNoNode &&
    node !== undefined &&
    `It is an error of the GPU, and has occurred only on node ${node}, so that node may be broken.`
  );
}

/** Whether more retries would only have met the same error. An older operator records no `repeats`. */
export function alwaysFailedAlike({ history }: Facts): boolean {
  const { repeats = 1, signature, attempt = 0 } = history.at(-1) ?? {};
  if (signature) return repeats >= REPEATS_OF_A_BUG || (repeats > 1 && repeats >= attempt);
  const signatures = new Set(history.map(({ error }) => error && errorSignature(error as LoggedError)));
  return history.length > 1 && signatures.size === 1 && !signatures.has(undefined);
}

/** Whether the attempt since `incident`, which is the last, has run well beyond the last `count` attempts. */
export function hasOutlivedFailures(facts: Facts, incident: Incident, count = 1): boolean {
  const { history, now } = facts;
  // An attempt that never had all its replicas running is timed from the failure before it, which overstates it.
  const durations = history
    .map((each, at) => {
      const before = history[at - 1];
      if (before?.attempt !== each.attempt - 1) return 0;
      return Date.parse(each.at) - Date.parse(before.recoveredAt ?? before.at);
    })
    .slice(-count);
  return now - runningSince(facts, incident) > 2 * Math.max(...durations) + MARGIN_MS;
}

/** When the present attempt was up, or NaN if it has not been. The record has no such time for the kubelet's restarts. */
function runningSince(facts: Facts, incident: Incident): number {
  if (!incident.inPlace) return Date.parse(incident.recoveredAt ?? '');
  const pod = podOfIncident(incident, incident.first?.pod, facts.pods);
  if (!pod) return Date.parse(incident.at) + MAX_CRASH_BACKOFF_MS;
  // A container that has since succeeded has outlived any failure.
  const { running, terminated } = mainState(facts, pod) ?? {};
  return terminated?.exitCode === 0 ? 0 : Date.parse(running?.startedAt ?? '');
}
