import { type Drain, ServerAnnotation } from '@muster/crd-schema';
import { EXPIRY_KEY } from '../conf/expiry.ts';
import type { ServerPod } from '../server-source.ts';
import { isFailure } from '../uniffle/http.ts';
import {
  type CoordinatorViews,
  derivedIds,
  excludes,
  hasEverRegistered,
  listedIds,
} from './coordinator-views.ts';
import { hasPassedOnServer, type Load, onServerClock } from './server-clock.ts';

// The first half of a drain, while the shuffle server's pod still exists: Identifying, Excluding, Emptying.

/** Why a shuffle server may be removed. */
export type ReleaseReason = 'Empty' | 'NotRunning' | 'NeverRegistered' | 'Override' | 'Deadline';

/** A drain after this reconcile, with either the reason why its shuffle server may be removed or what it waits for. */
export type Assessment = { readonly drain: Drain } & (
  | { readonly releaseReason: ReleaseReason }
  /** `isUnknown`: there is no poll result yet, as just after a restart, so a drain that is Drained stays Drained. */
  | { readonly releaseReason?: undefined; readonly waitingFor: string; readonly isUnknown?: boolean }
);

export interface AssessmentInput {
  readonly coordinators: CoordinatorViews;
  /** The exclude file's lines; `undefined` if there is no file. */
  readonly file: readonly string[] | undefined;
  /**
   * What to wait for until the file matches the record and every coordinator has loaded it. `undefined` once that
   * holds.
   */
  readonly fileNotLoaded: string | undefined;
  /** Set in a teardown whose exclude file has been deleted. The coordinators cannot be told, so they are stopped. */
  readonly skipsExclusion: boolean;
  /** The longest expiry that the shuffle server may have read from its ConfigMap, if any is known. */
  recordedExpiryMs(server: ServerPod): number | undefined;
  readonly rpcPort: number;
  readonly nettyPort: number | undefined;
  readonly deadlineMs: number | undefined;
  readonly now: number;
}

type Quiet = NonNullable<Drain['quiet']>;

/** Added to the quiet period, because the timer that refreshes the gauge can run late. */
const MARGIN_MS = 1000;
/** A poll result older than this, as when the next request hangs or the poll has backed off, releases nothing. */
const MAX_RESULT_AGE_MS = 5000;
const MAX_IDS = 8;
const WAY_OUT = `Its data is unknown, so it stays; to let it go, annotate the pod ${ServerAnnotation.forceDelete}=true`;

export function assess(before: Drain, server: ServerPod, load: Load, input: AssessmentInput): Assessment {
  const { coordinators, now } = input;
  const hasRegistered =
    'views' in coordinators &&
    coordinators.views.some((view) => hasEverRegistered(view, server, before.firstListed));
  const drain = withDeadlineClocks(hasRegistered ? { ...before, unproven: undefined } : before, load, input);

  if (!server.mayHoldData) return { drain, releaseReason: 'NotRunning' };
  if (server.isForced) return { drain, releaseReason: 'Override' };
  // Clients find shuffle servers only through a coordinator, so one that never registered was never given data.
  const neverRegistered = drain.unproven && 'views' in coordinators && coordinators.views.length > 0;
  if (neverRegistered && isFailure(load?.value) && areRecent(coordinators, now))
    return { drain, releaseReason: 'NeverRegistered' };

  const assessment = exclude(drain, server, load, input) ?? empty(drain, server, load, input);
  if (assessment.releaseReason || !isOverdue(drain, load, input)) return assessment;
  // The assessment goes back a step while the exclusion is unconfirmed. An overdue drain would then be released anew in
  // every reconcile, each time with a new `drainedAt` to record.
  const released = drain.step === 'Drained' && { step: drain.step, drainedAt: drain.drainedAt };
  return { drain: { ...assessment.drain, ...released }, releaseReason: 'Deadline' };
}

/** Prepares a drain that has a deadline for `isOverdue`. A start in the future is from a clock that was ahead of ours. */
function withDeadlineClocks(drain: Drain, load: Load, { deadlineMs, now }: AssessmentInput): Drain {
  if (deadlineMs === undefined) return drain;
  const startedAt = Math.min(drain.startedAt, now);
  return { ...drain, startedAt, serverStartedAt: onServerClock(startedAt, drain.serverStartedAt, load) };
}

function isOverdue(drain: Drain, load: Load, { deadlineMs, now }: AssessmentInput): boolean {
  if (deadlineMs === undefined || now < drain.startedAt + deadlineMs) return false;
  // Just after a restart there is no result, and so no second clock yet. A poll always ends, if only in a failure.
  if (!load) return drain.serverStartedAt === undefined || drain.step === 'Drained';
  return hasPassedOnServer(drain.serverStartedAt, deadlineMs, load);
}

/**
 * `undefined` once no coordinator assigns the shuffle server to applications. This is checked again in every later
 * step, because a coordinator that starts or restarts may not have loaded the exclude file.
 */
function exclude(
  drain: Drain,
  server: ServerPod,
  load: Load,
  input: AssessmentInput,
): Assessment | undefined {
  const { coordinators, file = [], fileNotLoaded } = input;
  if ('waitingFor' in coordinators)
    return {
      drain,
      waitingFor: coordinators.waitingFor,
      isUnknown: coordinators.isPending && isStillQuiet(drain, load),
    };
  if (input.skipsExclusion) {
    const waitingFor = 'the coordinators to stop, since their exclude file has been deleted';
    return coordinators.areGone ? undefined : { drain: backTo('Excluding', drain), waitingFor };
  }

  const listed = listedIds(coordinators.views, server);
  const found =
    listed.length > 0 || drain.ids.length > 0
      ? listed
      : derivedIds(server, server.rpcPort ?? input.rpcPort, input.nettyPort);
  const ids = [...new Set([...drain.ids, ...found])].slice(-MAX_IDS);
  if (ids.length === 0)
    return { drain: backTo('Identifying', drain), waitingFor: 'the pod to have an address' };
  if (drain.ids.length === 0 && fileNotLoaded)
    return { drain: backTo('Identifying', drain), waitingFor: fileNotLoaded };

  const excluding = { ...backTo('Excluding', drain), ids };
  if (!ids.every((id) => file.includes(id)))
    return { drain: excluding, waitingFor: 'the exclude file to be written' };
  const behind = coordinators.views.find((view) => !excludes(view, server, file));
  if (!behind) return undefined;
  return {
    drain: { ...excluding, unloadedSince: drain.unloadedSince ?? input.now },
    waitingFor: `coordinator ${behind.name} to load the exclude file`,
  };
}

/**
 * Uniffle refreshes the gauge of applications once per period, so a zero may predate an application's arrival. It is
 * trusted only after a whole period in which neither the total nor the coordinators have changed.
 */
function empty(before: Drain, server: ServerPod, load: Load, input: AssessmentInput): Assessment {
  const { now } = input;
  const drain: Drain =
    before.step === 'Drained' ? before : { ...before, step: 'Emptying', unloadedSince: undefined };
  const unanswered = { drain, waitingFor: 'the server to answer', isUnknown: true };
  if (!load) return unanswered;
  if (isFailure(load.value))
    return { drain, waitingFor: `the server's metrics: ${load.value.failure}. ${WAY_OUT}` };

  const { applications, total, configuredExpiryMs = 0 } = load.value;
  if (applications === 0 && now - load.endedAt > MAX_RESULT_AGE_MS) return unanswered;
  const quiet = withServerSince(continueQuiet(drain.quiet, total, input), load);
  // A pod may mount another ConfigMap than the spec names. The record does not follow that one, and it may be deleted.
  const isLonger = configuredExpiryMs > Math.max(drain.expiryMs ?? 0, input.recordedExpiryMs(server) ?? 0);
  const withQuiet: Drain = { ...drain, quiet, ...(isLonger && { expiryMs: configuredExpiryMs }) };
  if (applications > 0)
    return {
      drain: withQuiet,
      waitingFor: `${applications} ${applications === 1 ? 'application' : 'applications'} to finish`,
    };
  const periodMs = quietPeriodMs(withQuiet, server, load, input);
  if (periodMs === undefined)
    return {
      drain: withQuiet,
      waitingFor: `a ConfigMap with its server.conf, since ${EXPIRY_KEY} says how old its count of applications can be. ${WAY_OUT}`,
    };
  const isOver =
    load.startedAt >= quietEndsAt(quiet, periodMs) &&
    hasPassedOnServer(quiet.serverSince, periodMs + MARGIN_MS, load);
  if (!isOver)
    return {
      drain: withQuiet,
      waitingFor: `a quiet period of ${periodMs / 1000} s, as the count of applications can be that old`,
    };
  return areRecent(input.coordinators, now)
    ? { drain: withQuiet, releaseReason: 'Empty' }
    : { drain: withQuiet, waitingFor: 'the coordinators to answer', isUnknown: true };
}

function areRecent(coordinators: CoordinatorViews, now: number): boolean {
  return 'views' in coordinators && now - (coordinators.answeredAt ?? now) <= MAX_RESULT_AGE_MS;
}

function withServerSince(quiet: Quiet, load: Load): Quiet {
  return { ...quiet, serverSince: onServerClock(quiet.since, quiet.serverSince, load) };
}

/**
 * Starts the quiet period again if the total or the coordinators have changed. A new coordinator that confirms the
 * exclusion now may have assigned the shuffle server before it loaded the exclude file.
 */
function continueQuiet(
  quiet: Quiet | undefined,
  total: number,
  { coordinators, now }: AssessmentInput,
): Quiet {
  const digest = 'views' in coordinators ? coordinators.digest : undefined;
  // A record may have no digest. The operator that wrote it then listed the pods throughout, so its period still counts.
  const haveChanged = digest !== undefined && (quiet?.coordinators ?? digest) !== digest;
  // A start in the future is from a clock that was ahead of ours, and says nothing about how long ago it was.
  const continued =
    quiet?.total === total && !haveChanged && quiet.since <= now ? quiet : { total, since: now };
  return digest === undefined ? continued : { ...continued, coordinators: digest };
}

export function quietEndsAt({ since }: Quiet, periodMs: number): number {
  return since + periodMs + MARGIN_MS;
}

/** Half of the expiry that the shuffle server reports, or else of the longest that it may have. No default is assumed. */
export function quietPeriodMs(
  drain: Drain,
  server: ServerPod,
  load: Load,
  { recordedExpiryMs }: Pick<AssessmentInput, 'recordedExpiryMs'>,
): number | undefined {
  const expiryMs = load && !isFailure(load.value) ? load.value.expiryMs : undefined;
  if (expiryMs !== undefined) return expiryMs / 2;
  const possible = [recordedExpiryMs(server), drain.expiryMs].filter((ms) => ms !== undefined);
  return possible.length > 0 ? Math.max(...possible) / 2 : undefined;
}

/** Whether the drain has begun a quiet period, and no poll result since then contradicts it. */
function isStillQuiet({ quiet }: Drain, load: Load): boolean {
  if (!quiet || !load) return quiet !== undefined;
  return !isFailure(load.value) && load.value.applications === 0 && load.value.total === quiet.total;
}

function backTo(step: 'Identifying' | 'Excluding', drain: Drain): Drain {
  return { ...drain, step, unloadedSince: undefined, quiet: undefined, drainedAt: undefined };
}
