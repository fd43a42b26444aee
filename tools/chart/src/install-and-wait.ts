import { join } from 'node:path';
import { type Cluster, eventually } from '@muster/local-cluster';
import { CHART, type ChartOptions, installChart } from './helm.ts';

const EXAMPLE_JOB = join(CHART, '../../docs/examples/pytorch-elastic.yaml');

/**
 * Installs or upgrades the chart on a cluster that runs pods, and resolves once a job can be created in `jobNamespace`.
 *
 * Helm's own wait is not enough. kube-proxy learns of the ready webhook pods a moment after Helm does, and until then
 * the API server refuses every job because it cannot reach the webhook.
 */
export async function installChartAndWait(
  cluster: Cluster,
  options: Omit<ChartOptions, 'args'>,
  jobNamespace = 'default',
): Promise<void> {
  await installChart(cluster, { ...options, args: ['--wait', '--timeout=4m'] });
  await eventually('the webhook to accept a job', () =>
    cluster.kubectl([
      'apply',
      '--dry-run=server',
      `--namespace=${jobNamespace}`,
      `--filename=${EXAMPLE_JOB}`,
    ]),
  );
}
