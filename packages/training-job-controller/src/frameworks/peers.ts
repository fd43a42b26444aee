import type { Group, Job } from '../job.ts';

/** One entry per replica type, under its lower-case name and in alphabetical order, as `TF_CONFIG` and `MX_CONFIG` have them. */
export function byType<T>(job: Job, describe: (group: Group) => T): Record<string, T> {
  const entries = job.groups.map((group): [string, T] => [group.type.toLowerCase(), describe(group)]);
  return Object.fromEntries(entries.sort(([a], [b]) => (a < b ? -1 : 1)));
}
