import type { Env } from '../framework.ts';
import type { Job } from '../job.ts';

/** `env`, without the variables that the first container of an MPIJob's launcher sets itself. Ours would override those. */
export function unlessLauncherSets(job: Job, env: Env): Env {
  const own = job.group('Launcher')?.template.spec?.containers[0]?.env ?? [];
  return Object.fromEntries(Object.entries(env).filter(([name]) => !own.some((each) => each.name === name)));
}
