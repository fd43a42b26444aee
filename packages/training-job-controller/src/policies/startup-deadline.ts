import type { Census } from '../pods/census.ts';
import type { Failure } from '../recovery/failure.ts';
import { lastIncident } from '../recovery/history.ts';
import type { Scene } from '../scene.ts';
import { isSurvivable } from './success-policy.ts';

/** A pod's creation time is on the API server's clock. */
const CLOCK_SLACK_MS = 60_000;

/** When the present attempt must be up, unless it has been. In milliseconds since the epoch. */
export function startupDeadlineOf({
  job,
  status,
  recollection: { record },
  wasUp,
}: Scene): number | undefined {
  const { startupDeadlineMs } = job.policy;
  const startedAt = Date.parse(record.restartedAt ?? status.startTime ?? '');
  const hasMet = record.isUp || (wasUp && !record.restartedAt);
  return startupDeadlineMs === undefined || hasMet || Number.isNaN(startedAt)
    ? undefined
    : startedAt + startupDeadlineMs;
}

/** How many replicas the attempt still waits for. One that the job lives without is not going to come. */
export function stragglers(scene: Scene, census: Census): number {
  const spared = census.inState('failed').filter((member) => isSurvivable(scene, member));
  return scene.job.total - census.inState('running', 'succeeded').length - spared.length;
}

export function lateStart(scene: Scene, census: Census): Failure | undefined {
  const { job, now } = scene;
  const deadline = startupDeadlineOf(scene) ?? Infinity;
  if (now < deadline || !job.isBuildable) return undefined;
  // Nothing can happen to an attempt after its deadline unless that was set later, and then the start is long past.
  const since = [
    lastIncident(scene.recollection.record)?.at,
    ...scene.pods.owned.map(({ metadata }) => metadata.creationTimestamp),
  ];
  if (since.some((at) => Date.parse(at ?? '') > deadline + CLOCK_SLACK_MS)) return undefined;

  const late = stragglers(scene, census);
  if (late === 0) return undefined;
  const pending = census.inState('pending');
  // A worker that only waits for its master has no trouble of its own.
  const member = pending.find(({ pod }) => pod?.trouble) ?? pending[0];
  const trouble = member?.pod?.trouble;
  const message = trouble && `${trouble.reason}${trouble.message && `: ${trouble.message}`}`;
  const cause = member
    ? `pod ${member.pod?.metadata.name} is ${message ? `held up by ${message}` : 'still pending'}`
    : 'their pods could not be created';
  const summary = `${late} of ${job.total} replicas were not running by the startup deadline of ${(job.policy.startupDeadlineMs ?? 0) / 1000} s: ${cause}`;
  return { manner: 'attempt', member, reasons: ['StartupDeadline'], message, summary };
}
