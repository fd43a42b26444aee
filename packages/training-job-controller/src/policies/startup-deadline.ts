import type { Census } from '../pods/census.ts';
import type { Failure } from '../recovery/failure.ts';
import type { Scene } from '../scene.ts';
import { isSurvivable } from './success-policy.ts';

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
  if (now < (startupDeadlineOf(scene) ?? Infinity) || !job.isBuildable) return undefined;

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
