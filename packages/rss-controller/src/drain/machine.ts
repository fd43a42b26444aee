import type { PollResult } from '@muster/controller-runtime';
import { type Drain, MAX_DRAINS } from '@muster/crd-schema';
import { isTerminating } from '@muster/labels';
import { keyOf, type ServerPod } from '../server-source.ts';
import type { Failure } from '../uniffle/http.ts';
import type { ServerLoad } from '../uniffle/server-poll.ts';
import { assess, type Assessment, type AssessmentInput, type ReleaseReason } from './empty.ts';
import { awaitFileLoaded, awaitReplacement, exclusionsOf, withFirstListed } from './replace.ts';

/** A shuffle server that should be drained, and why. */
export interface DrainRequest {
  readonly server: ServerPod;
  readonly cause: Drain['cause'];
  readonly toNewest: boolean;
  /** Whether only an upgrade wants this drain, so that other shuffle servers may be drained ahead of it. */
  readonly canWait?: boolean;
  /** What must happen before the drain starts, and before it removes the shuffle server. */
  readonly blockedBy?: string | undefined;
}

export interface DrainInput extends Omit<AssessmentInput, 'fileNotLoaded'> {
  /** By pod name. */
  readonly servers: ReadonlyMap<string, ServerPod>;
  /** The most urgent first. */
  readonly requests: readonly DrainRequest[];
  readonly maxDraining: number;
  load(server: ServerPod): PollResult<ServerLoad | Failure> | undefined;
  /** Whether the StatefulSet will make a new pod of this name. */
  isReplaced(pod: string): boolean;
  /** Whether a pod created now would get the StatefulSet's newest template (`toNewest`), or else its current one. */
  wouldGetTemplate(toNewest: boolean): boolean;
}

export interface DrainProgress {
  readonly drain: Drain;
  readonly waitingFor: string;
  /** Set if this reconcile has found that the shuffle server may be removed. */
  readonly releaseReason?: ReleaseReason | undefined;
  /** Whether to delete its pod. The runtime stores the record first. */
  readonly shouldDelete?: boolean;
}

export interface AdvanceResult {
  readonly progress: readonly DrainProgress[];
  /** The requests that are blocked, or that wait because `maxDraining` drains are already running. */
  readonly queued: readonly DrainRequest[];
  /** Whether the StatefulSet should give new pods its newest template. */
  readonly needsNewest: boolean;
}

/**
 * How long a drained shuffle server waits for its eviction to be retried. `kubectl drain` retries by name, so if we
 * deleted the pod ourselves, the retry would evict its replacement.
 */
const EVICTION_RETRY_WAIT_MS = 2 * 60_000;
const OTHER_EXCLUSION = "another server's exclusion to be confirmed";

/**
 * Moves every drain as far as the inputs allow. All state is in `drains`, so a restarted operator resumes at any step.
 */
export function advance(drains: readonly Drain[], input: DrainInput): AdvanceResult {
  const { active, ending, queued } = classifyAndStart(drains, input);
  const fileNotLoaded = awaitFileLoaded(
    exclusionsOf([...active.map(({ drain }) => drain), ...ending]),
    input.file,
    input.coordinators,
  );
  const assessed = active.map(({ drain, server, blockedBy }): Assessment => {
    const assessment = assess(drain, server, input.load(server), { ...input, fileNotLoaded });
    const isBlocked = blockedBy && assessment.releaseReason && assessment.releaseReason !== 'Override';
    return isBlocked ? { drain: assessment.drain, waitingFor: blockedBy } : assessment;
  });

  const newest = wantsNewestTemplate(assessed, ending, input);
  const concluded = assessed.map((assessment) => markDrained(assessment, newest, input));
  // Uniffle 0.8 reports only how many lines of the exclude file it has loaded. If one line were removed while another
  // is added, that number could not confirm the new line. So no line is removed while one is unconfirmed.
  const isAdding = concluded.some(({ drain }) => drain.step === 'Excluding');
  const ended = ending.flatMap((drain) => advanceEnding(drain, { isAdding, fileNotLoaded }, input));
  return { progress: [...ended, ...concluded], queued, needsNewest: newest ?? false };
}

interface Active extends Pick<DrainRequest, 'server' | 'blockedBy'> {
  readonly drain: Drain;
}

/**
 * Sorts the recorded drains into `active` ones, whose pod exists and should still be drained, and `ending` ones. Starts
 * new drains up to the limit.
 */
function classifyAndStart(
  drains: readonly Drain[],
  { servers, requests, maxDraining, now }: DrainInput,
): { active: Active[]; ending: Drain[]; queued: DrainRequest[] } {
  const unstarted = new Map(requests.map((request) => [request.server.metadata.name, request]));
  const active: Active[] = [];
  const ending: Drain[] = [];
  // No line may leave the file while a new one is unconfirmed; see `advance`.
  const isAdding = drains.some(
    ({ pod, uid, step }) => step === 'Excluding' && unstarted.get(pod)?.server.metadata.uid === uid,
  );

  for (const drain of drains) {
    const request = unstarted.get(drain.pod);
    const pod = servers.get(drain.pod);
    const isUnderWay = drain.step !== 'Replacing' && drain.step !== 'Readmitting';
    if (request) {
      const { server, cause, toNewest, blockedBy } = request;
      unstarted.delete(drain.pod);
      // If a replacement must be drained too, as in a rollback, it takes over its predecessor's drain and does not
      // queue.
      const continues = isUnderWay && server.metadata.uid === drain.uid;
      active.push({
        server,
        blockedBy,
        drain: continues
          ? { ...drain, cause, toNewest, key: keyOf(server), postponed: undefined }
          : { ...newDrain(request, now), ...inheritedFrom(drain, server, isAdding) },
      });
    } else if (!isUnderWay) {
      ending.push(drain);
    } else {
      const isCancelled = pod?.metadata.uid === drain.uid && !isTerminating(pod);
      const cancelled = isAdding && drain.ids.length > 0 ? 'Emptying' : 'Readmitting';
      const step = isCancelled ? cancelled : 'Replacing';
      ending.push({ ...drain, step, quiet: undefined, ...(isCancelled && { drainedAt: undefined }) });
    }
  }

  const queued: DrainRequest[] = [];
  for (const request of unstarted.values()) {
    const { server } = request;
    // The limit leaves enough shuffle servers for new work. It does not apply to one that is not running, which takes
    // no work anyway, or to a forced deletion, which is meant to be immediate.
    const limit = !server.mayHoldData || server.isForced ? MAX_DRAINS : Math.min(maxDraining, MAX_DRAINS);
    const mayStart = request.blockedBy === undefined || server.isForced;
    if (mayStart && active.length + ending.length < limit)
      active.push({ server, drain: newDrain(request, now) });
    else queued.push(request);
  }
  return { active, ending, queued };
}

/** What a new drain keeps of the earlier one for the same pod name. */
function inheritedFrom(
  { step, ids, firstListed }: Drain,
  { ip }: ServerPod,
  isAdding: boolean,
): Pick<Drain, 'unproven' | 'ids' | 'firstListed'> {
  const unproven = step === 'Replacing' || undefined;
  // The first heartbeats may have been the replacement's own. That is harmless only if its id was excluded then.
  const wasExcluded = unproven && ids.some((id) => id.startsWith(`${ip}-`));
  return {
    unproven,
    ids: isAdding && step !== 'Readmitting' ? ids : [],
    firstListed: wasExcluded ? firstListed : undefined,
  };
}

function newDrain({ server, cause, toNewest }: DrainRequest, now: number): Drain {
  const { name: pod, uid } = server.metadata;
  return { pod, uid, key: keyOf(server), cause, step: 'Identifying', startedAt: now, ids: [], toNewest };
}

/**
 * Whether the StatefulSet should give new pods its newest template. It has one such setting for all pods, so the drain
 * that is closest to needing a new pod decides.
 */
function wantsNewestTemplate(
  assessed: readonly Assessment[],
  ending: readonly Drain[],
  input: DrainInput,
): boolean | undefined {
  const lacksReplacement = ({ pod, uid, step }: Drain): boolean =>
    step === 'Replacing' && (input.servers.get(pod)?.metadata.uid ?? uid) === uid;
  return [
    ...ending.filter(lacksReplacement),
    ...assessed.filter(({ drain }) => drain.step === 'Drained').map(({ drain }) => drain),
    ...assessed.filter(({ releaseReason }) => releaseReason).map(({ drain }) => drain),
  ].find(({ pod }) => input.isReplaced(pod))?.toNewest;
}

/** Moves a drain to Drained, or back from it. The webhook allows a pod's removal only in that step. */
function markDrained(
  assessment: Assessment,
  newest: boolean | undefined,
  { wouldGetTemplate, isReplaced, now }: DrainInput,
): DrainProgress {
  const { drain, releaseReason } = assessment;
  const undrained: Drain =
    drain.step === 'Drained' ? { ...drain, step: 'Emptying', drainedAt: undefined } : drain;
  if (releaseReason === undefined)
    return { drain: assessment.isUnknown ? drain : undrained, waitingFor: assessment.waitingFor };

  const getsItsTemplate =
    !isReplaced(drain.pod) ||
    (wouldGetTemplate(drain.toNewest) && (newest === drain.toNewest || wouldGetTemplate(!drain.toNewest)));
  if (!getsItsTemplate) return { drain: undrained, waitingFor: 'the StatefulSet to be ready to replace it' };

  // A time in the future was recorded by an operator whose clock was ahead of ours.
  const drainedAt = Math.min(drain.drainedAt ?? now, now);
  const awaitsEvictor = drain.cause === 'Eviction' && now < drainedAt + EVICTION_RETRY_WAIT_MS;
  return {
    drain: { ...drain, step: 'Drained', drainedAt, stopped: releaseReason === 'NotRunning' || undefined },
    releaseReason,
    shouldDelete: !awaitsEvictor,
    waitingFor: awaitsEvictor
      ? 'the eviction to be tried again; it is deleted after two minutes without one'
      : 'its pod to be deleted',
  };
}

/** Advances a drain whose pod is being deleted, or that was cancelled. The result is empty once the drain is over. */
function advanceEnding(
  drain: Drain,
  file: { isAdding: boolean; fileNotLoaded: string | undefined },
  input: DrainInput,
): DrainProgress[] {
  const { servers, coordinators, isReplaced, skipsExclusion } = input;
  if (drain.step === 'Readmitting') {
    return file.fileNotLoaded && drain.ids.length > 0 && !skipsExclusion
      ? [{ drain, waitingFor: file.fileNotLoaded }]
      : [];
  }
  // The drain was cancelled, but its line stays in the exclude file until another drain's new line is confirmed.
  if (drain.step !== 'Replacing') return [{ drain, waitingFor: OTHER_EXCLUSION }];
  const pod = servers.get(drain.pod);
  const replacing = withFirstListed(drain, pod, coordinators);
  const waitingFor =
    awaitReplacement(replacing, pod, isReplaced(drain.pod), coordinators) ??
    (file.isAdding && drain.ids.length > 0 ? OTHER_EXCLUSION : undefined);
  return [
    waitingFor
      ? { drain: replacing, waitingFor }
      : { drain: { ...drain, step: 'Readmitting' }, waitingFor: 'the exclude file to be written' },
  ];
}
