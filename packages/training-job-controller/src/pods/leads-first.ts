import type { JobContext } from '../context.ts';
import type { ReplicaState } from './replica-states.ts';

/** The replicas in a fixed order that begins with the master or chief, which is the likeliest to write a log. */
export function leadsFirst(
  { framework, job }: Pick<JobContext, 'framework' | 'job'>,
  replicas: readonly ReplicaState[],
): ReplicaState[] {
  const lead = framework.lead(job);
  return replicas.toSorted(
    (a, b) =>
      Number(b.type === lead) - Number(a.type === lead) || a.type.localeCompare(b.type) || a.index - b.index,
  );
}
