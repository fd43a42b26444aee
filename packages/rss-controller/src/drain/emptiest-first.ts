// `muster/drain-order: emptiest-first`. The numbers here may be minutes old. They only choose which shuffle servers are
// drained next, and each of those is then drained as any other.

import type { Poll } from '@muster/controller-runtime';
import type { Drain, ShuffleRecord } from '@muster/crd-schema';
import { DEFAULT_EXPIRY_MS } from '../conf/expiry.ts';
import type { ReconcileContext } from '../reconcile-context.ts';
import { addressOf, type ServerPod } from '../server-source.ts';
import { applicationsOf } from '../uniffle/server-poll.ts';
import { type Survey, surveyServers } from '../uniffle/server-survey.ts';
import { type CoordinatorView, type CoordinatorViews, listedApplications } from './coordinator-views.ts';
import {
  advance,
  type AdvanceResult,
  type DrainInput,
  type DrainProgress,
  type DrainRequest,
} from './machine.ts';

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
  {
    survey,
    postponements = 0,
  }: { readonly survey?: Survey | undefined; readonly postponements?: number | undefined },
): AdvanceResult {
  const queued = withoutDrain(input.requests, drains);
  const counts = applicationCounts(queued, input.coordinators, survey);
  const countOf = ({ server }: DrainRequest): number =>
    server.mayHoldData ? (counts?.get(server) ?? Number.MAX_SAFE_INTEGER) : 0;

  const idle = queued.filter((each) => !each.blockedBy && each.server.mayHoldData && countOf(each) === 0);
  const freeSoon = Math.max(0, input.maxDraining - drains.filter(({ postponed }) => !postponed).length);
  // An idle shuffle server may be busy again by the time its drain starts. If the patience did not grow each time that
  // postponing led nowhere, two drains could displace each other for ever, and no deadline would pass.
  const toPostpone = heldByLongApplications(
    drains,
    input,
    EXPIRIES_BEFORE_POSTPONING * 2 ** postponements,
  ).slice(0, Math.max(0, idle.length - freeSoon));
  const marked = drains.map((drain): Drain =>
    toPostpone.includes(drain) ? { ...drain, postponed: true } : drain,
  );

  const postponed = new Set(marked.filter((drain) => drain.postponed).map(({ uid }) => uid));
  // Until the numbers are known, no drain starts that could be the wrong one.
  const undecided = new Set(counts ? [] : queued);
  const isHeldBack = (request: DrainRequest): boolean =>
    request.canWait === true && (postponed.has(request.server.metadata.uid) || undecided.has(request));
  const requests = input.requests
    .filter((request) => !isHeldBack(request))
    .map((request) => ({ request, rank: request.canWait ? countOf(request) : -1 }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ request }) => request);
  const result = advance(marked, { ...input, requests });
  return { ...result, queued: [...result.queued, ...queued.filter(isHeldBack)] };
}

/** How often drains have been postponed since a shuffle server was last found empty, if at all. */
export function postponementsAfter(
  { drains, upgrade }: ShuffleRecord,
  progress: readonly DrainProgress[],
): number | undefined {
  if (progress.some(({ releaseReason }) => releaseReason)) return undefined;
  const isNew = ({ drain }: DrainProgress): boolean =>
    drain.postponed === true && !drains.some(({ uid, postponed }) => uid === drain.uid && postponed);
  return progress.some(isNew) ? (upgrade?.postponements ?? 0) + 1 : upgrade?.postponements;
}

/** Before Uniffle 0.10 the coordinators do not know the numbers, so the queued shuffle servers themselves are asked. */
export function surveyPolls(
  { shuffle, observed }: ReconcileContext,
  queued: readonly DrainRequest[],
  coordinators: CoordinatorViews,
): Poll[] {
  const isNeeded =
    'views' in coordinators
      ? needsSurvey(queued, coordinators.views)
      : observed.pollResult(surveyServers, SURVEY_POLL) !== undefined;
  if (!isNeeded) return [];
  // The order is fixed, since a changed target would start the survey again.
  const target = queued
    .filter(({ server }) => server.mayHoldData)
    .sort((a, b) => a.server.ordinal - b.server.ordinal)
    .map(({ server }) => addressOf(server, shuffle));
  return target.length > 0 ? [{ key: SURVEY_POLL, probe: surveyServers, target, everyMs: SURVEY_MS }] : [];
}

function withoutDrain(requests: readonly DrainRequest[], drains: readonly Drain[]): DrainRequest[] {
  const draining = new Set(drains.map(({ pod }) => pod));
  return requests.filter(({ server }) => !draining.has(server.metadata.name));
}

/**
 * The number of applications on each queued shuffle server, as far as it is known. `undefined` while an answer is
 * awaited. If a coordinator has failed none is known, so that a drain starts and says what it waits for.
 */
function applicationCounts(
  queued: readonly DrainRequest[],
  coordinators: CoordinatorViews,
  survey: Survey | undefined,
): ReadonlyMap<ServerPod, number | undefined> | undefined {
  if (!('views' in coordinators)) return coordinators.isPending ? undefined : new Map();
  if (!survey && needsSurvey(queued, coordinators.views)) return undefined;
  return new Map(
    queued.map(({ server }) => [
      server,
      listedApplications(coordinators.views, server) ?? survey?.applications.get(server.ip),
    ]),
  );
}

function needsSurvey(queued: readonly DrainRequest[], views: readonly CoordinatorView[]): boolean {
  return queued.some(({ server }) => server.mayHoldData && listedApplications(views, server) === undefined);
}

/** The upgrade's drains whose applications have outlasted the short ones, those with the most applications first. */
function heldByLongApplications(drains: readonly Drain[], input: DrainInput, expiries: number): Drain[] {
  const requests = new Map(input.requests.map((request) => [request.server.metadata.uid, request]));
  return drains
    .flatMap((drain) => {
      const { uid, step, quiet, postponed } = drain;
      const request = requests.get(uid);
      if (!request?.canWait || step !== 'Emptying' || !quiet || postponed) return [];
      const applications = applicationsOf(input.load(request.server)) ?? 0;
      const expiryMs = input.recordedExpiryMs(request.server) ?? DEFAULT_EXPIRY_MS;
      const isLong = input.now - quiet.since >= expiries * expiryMs;
      return applications > 0 && isLong ? [{ drain, applications }] : [];
    })
    .sort((a, b) => b.applications - a.applications)
    .map(({ drain }) => drain);
}
