import type { GaugeSample } from '@muster/controller-runtime';
import type { UpstreamMetrics } from '../../framework.ts';
import { type CachedJob, isManagedHere } from '../../job-source.ts';

/** mpi-operator's metrics, so that its dashboards and alerts keep working. */
export const metrics: UpstreamMetrics = {
  counters: {
    created: { name: 'mpi_operator_jobs_created_total', help: 'MPIJobs that were seen for the first time.' },
    successful: { name: 'mpi_operator_jobs_successful_total', help: 'MPIJobs that succeeded.' },
    failed: { name: 'mpi_operator_jobs_failed_total', help: 'MPIJobs that failed.' },
  },
  gauges: [
    {
      name: 'mpi_operator_job_info',
      help: "1 for each MPIJob that has started, by the name of its launcher's Job.",
      labelNames: ['launcher', 'namespace'],
      measure(job: CachedJob): GaugeSample | undefined {
        const { name, namespace = '' } = job.metadata;
        const hasStarted = isManagedHere(job) && job.status.startTime !== undefined;
        return hasStarted ? { labels: { launcher: `${name}-launcher`, namespace }, value: 1 } : undefined;
      },
    },
  ],
  leaderGauge: { name: 'mpi_operator_is_leader', help: '1 while this replica runs MPIJobs, else 0.' },
};
