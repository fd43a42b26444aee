import type { Scene } from '../scene.ts';

/** In milliseconds since the epoch. */
export function deadlineOf({ job }: Scene, startTime: string | undefined): number | undefined {
  const seconds = job.runPolicy.activeDeadlineSeconds;
  return seconds === undefined || !startTime ? undefined : Date.parse(startTime) + seconds * 1000;
}

export function passedDeadline(scene: Scene): string | undefined {
  const deadline = deadlineOf(scene, scene.status.startTime);
  if (deadline === undefined || !(scene.now >= deadline)) return undefined;
  return `it was active for longer than its deadline of ${scene.job.runPolicy.activeDeadlineSeconds} s`;
}

export function earliest(...times: readonly (number | undefined)[]): number | undefined {
  const known = times.filter((time): time is number => time !== undefined && !Number.isNaN(time));
  return known.length > 0 ? Math.min(...known) : undefined;
}
