// `muster/drain-order: emptiest-first`. The numbers here may be a minute old. They only choose which shuffle servers are
// drained next, and each of those is then drained as any other.

import type { Poll } from '@muster/controller-runtime';
import type { Drain } from '@muster/crd-schema';
import { DEFAULT_EXPIRY_MS } from '../conf/expiry.ts';
import type { ReconcileContext } from '../reconcile-context.ts';
import { addressOf } from '../server-source.ts';
import { isFailure } from '../uniffle/http.ts';
import { type Survey, surveyServers } from '../uniffle/server-survey.ts';
import type { CoordinatorViews } from './coordinator-views.ts';
import { advance, type AdvanceResult, type DrainInput, type DrainRequest } from './machine.ts';

export const SURVEY_POLL = 'queued servers';
const SURVEY_MS = 10_000;
/** Uniffle keeps an application for up to one and a half expiries after its end. One that stays longer is still running. */
const EXPIRIES_BEFORE_POSTPONING = 2;

/**
 * `advance`, with the upgrade's requests in order of their number of applications. A drain that long applications hold
 * is postponed if an idle shuffle server waits. It counts against the limit until the coordinators offer its shuffle
 * server again, so no more are out of service than before.
 */
export function advanceEmptiestFirst(
  drains: readonly Drain[],
  input: DrainInput,
  survey: Survey | undefined,
): AdvanceResult {
  const queued = withoutDrain(input.requests, drains);
  const counts = applicationCounts(queued, input.coordinators, survey);
  const countOf = ({ server }: DrainRequest): number =>
    server.mayHoldData ? (counts?.get(server.ip) ?? Number.MAX_SAFE_INTEGER) : 0;

  const idle = queued.filter((each) => !each.blockedBy && each.server.mayHoldData && countOf(each) === 0);
  const freeSoon = Math.max(0, input.maxDraining - drains.filter(({ postponed }) => !postponed).length);
  const toPostpone = heldByLongApplications(drains, input).slice(0, Math.max(0, idle.length - freeSoon));
  const marked = drains.map((drain): Drain =>
    toPostpone.includes(drain) ? { ...drain, postponed: true } : drain,
  );

  const postponed = new Set(marked.filter((drain) => drain.postponed).map(({ uid }) => uid));
  // Until the numbers are known, no drain starts that could be the wrong one.
  const undecided = new Set(counts ? [] : queued);
  const isHeldBack = (request: DrainRequest): boolean =>
    request.canWait === true && (postponed.has(request.server.metadata.uid) || undecided.has(request));
  const rank = (request: DrainRequest): number => (request.canWait ? countOf(request) : -1);
  const requests = input.requests.filter((each) => !isHeldBack(each)).sort((a, b) => rank(a) - rank(b));
  const result = advance(marked, { ...input, requests });
  return { ...result, queued: [...result.queued, ...queued.filter(isHeldBack)] };
}

/** Before Uniffle 0.10 the coordinators do not know the numbers, so the queued shuffle servers themselves are asked. */
export function surveyPolls(
  { shuffle, observed }: ReconcileContext,
  queued: readonly DrainRequest[],
  coordinators: CoordinatorViews,
): Poll[] {
  const isNeeded =
    'views' in coordinators
      ? !coversAll(listedCounts(coordinators), queued)
      : observed.pollResult(surveyServers, SURVEY_POLL) !== undefined;
  // The order is fixed, since a changed target would start the survey again.
  const target = queued
    .filter(({ server }) => server.mayHoldData)
    .sort((a, b) => a.server.ordinal - b.server.ordinal)
    .map(({ server }) => addressOf(server, shuffle));
  return isNeeded && target.length > 0
    ? [{ key: SURVEY_POLL, probe: surveyServers, target, everyMs: SURVEY_MS }]
    : [];
}

function withoutDrain(requests: readonly DrainRequest[], drains: readonly Drain[]): DrainRequest[] {
  const draining = new Set(drains.map(({ pod }) => pod));
  return requests.filter(({ server }) => !draining.has(server.metadata.name));
}

/**
 * By IP address. `undefined` while an answer is awaited. If a coordinator has failed there are none, so that a drain
 * starts and says what it waits for.
 */
function applicationCounts(
  queued: readonly DrainRequest[],
  coordinators: CoordinatorViews,
  survey: Survey | undefined,
): ReadonlyMap<string, number> | undefined {
  if (!('views' in coordinators)) return coordinators.isPending ? undefined : new Map();
  const listed = listedCounts(coordinators);
  return coversAll(listed, queued) ? listed : survey && new Map([...survey.applications, ...listed]);
}

function listedCounts({ views }: Extract<CoordinatorViews, { views: unknown }>): Map<string, number> {
  const counts = new Map<string, number>();
  for (const { ip, applications } of views.flatMap(({ listed }) => listed))
    if (applications !== undefined) counts.set(ip, Math.max(applications, counts.get(ip) ?? 0));
  return counts;
}

function coversAll(counts: ReadonlyMap<string, number>, queued: readonly DrainRequest[]): boolean {
  return queued.every(({ server }) => !server.mayHoldData || counts.has(server.ip));
}

/** The upgrade's drains whose applications have outlasted the short ones, those with the most applications first. */
function heldByLongApplications(drains: readonly Drain[], input: DrainInput): Drain[] {
  return drains
    .flatMap((drain) => {
      const { uid, step, quiet, postponed } = drain;
      const request = input.requests.find(({ server }) => server.metadata.uid === uid);
      if (!request?.canWait || step !== 'Emptying' || !quiet || postponed) return [];
      const load = input.load(request.server)?.value;
      const applications = load && !isFailure(load) ? load.applications : 0;
      const expiryMs = input.recordedExpiryMs(request.server) ?? DEFAULT_EXPIRY_MS;
      const isLong = input.now - quiet.since >= EXPIRIES_BEFORE_POSTPONING * expiryMs;
      return applications > 0 && isLong ? [{ drain, applications }] : [];
    })
    .sort((a, b) => b.applications - a.applications)
    .map(({ drain }) => drain);
}
