import type { JobContext } from '../context.ts';

/**
 * A pod is not ready while a container of it restarts. It would lose its DNS name for that time, and resolvers cache a
 * missing name for seconds. A job that restarts in place needs the name again at once, so its Services keep it.
 *
 * But workers take the name of the lead replica for a sign that it runs, and its init containers may take an hour. So a
 * Service that has that name keeps it only once the pod is past them. `type` is that of the Service's pods, if it has one.
 */
export function publishesNotReadyAddresses({ framework, job, pods }: JobContext, type?: string): boolean {
  if (job.policy.restartStrategy !== 'in-place') return false;
  const lead = framework.lead(job);
  const isAwaited =
    framework.waitingContainer !== undefined && job.count(lead) === 1 && (type ?? lead) === lead;
  return !isAwaited || pods.replicas.get(lead)?.get(0)?.phase === 'Running';
}
