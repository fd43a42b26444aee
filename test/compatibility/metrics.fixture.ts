import { memoryClient, MemoryCluster } from '@muster/controller-runtime/sandbox';
import { eventually } from '@muster/local-cluster';
import type { Sample } from './released.fixture.ts';
import { disturb, runPods, sandboxOf } from './sandboxes.fixture.ts';

const ignore = () => undefined;
export const silentLog = { debug: ignore, info: ignore, warn: ignore, error: ignore };

/**
 * Every metric that these libraries export, as `name type {labels}`. Most are registered when a program starts. The
 * histograms of a controller are registered by their first observation, so the controllers also run on the samples.
 */
export async function metricsOf(
  { runtime, training, shuffle, webhook },
  samples: readonly Sample[],
): Promise<string[]> {
  const metrics = new runtime.Metrics({ processMetrics: true });
  const controllers = [...training.trainingJobControllers(training.frameworks), shuffle.shuffleController()];
  const stop = new AbortController();
  const client = memoryClient(new MemoryCluster(runtime.systemClock));
  const context = { client, log: silentLog, signal: stop.signal, metrics };
  const flags = runtime.parseFlags(webhook.webhookFlags, ['--shutdown-delay=0s']).values;
  const programs = [
    runtime.runControllers(controllers, { ...context, election: { namespace: 'muster', name: 'leader' } }),
    webhook.runWebhook({
      ...context,
      ...webhook.setUpWebhook(flags, { env: {}, ownNamespace: 'muster' }),
      listen: { host: '127.0.0.1', port: 0 },
    }),
  ];
  try {
    await eventually('the controllers to lead', async () => {
      if (!/^\w+\{name="leader"} 1$/m.test(await metrics.registry.metrics()))
        throw new Error('No metric says so');
    });
  } finally {
    stop.abort();
    await Promise.all(programs);
  }

  for (const sample of samples) {
    const sandbox = sandboxOf(sample, controllers);
    for (const step of [runPods, disturb, runPods]) step(sandbox);
    for (const report of sandbox.reports) {
      if ('histogram' in report) metrics.observe(report.histogram, report.labels ?? {}, report.seconds);
    }
  }
  return (
    metrics.registry
      .getMetricsAsArray()
      .map(({ name, type, labelNames }) => `${name} ${type} {${labelNames.toSorted()}}`)
      // These describe the process. They are prom-client's own, and vary with the platform.
      .filter((metric) => !/^(nodejs_|process_(?!cpu_seconds_total|resident_memory_bytes))/.test(metric))
      .sort()
  );
}
