import { expect } from '@jest/globals';
import { eventually } from '@muster/local-cluster';
import type { Operator } from '@muster/local-cluster';
import type { Scenario } from './scenario.fixture.ts';

/** One scrape, as a function that sums the series with a name and some labels. */
export async function scrape({ metricsUrl }: Pick<Operator, 'metricsUrl'>) {
  const lines = (await (await fetch(metricsUrl)).text()).split('\n');
  return (name: string, labels: Record<string, string> = {}): number =>
    lines
      .filter((line) => line.startsWith(`${name}{`) || line.startsWith(`${name} `))
      .filter((line) => Object.entries(labels).every(([key, value]) => line.includes(`${key}="${value}"`)))
      .reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
}

/** Waits until more than `beyond` reconciles have ended and none is queued or under way. Resolves to their number. */
export function waitUntilIdle(operator: Operator, beyond = 0): Promise<number> {
  return eventually('the operator to have nothing left to reconcile', async () => {
    const metric = await scrape(operator);
    const reconciles = metric('workqueue_work_duration_seconds_count');
    expect(reconciles).toBeGreaterThan(beyond);
    expect(metric('workqueue_depth') + metric('controller_runtime_active_workers')).toBe(0);
    return reconciles;
  });
}

/** Waits until the operator is idle, then makes it reconcile the job once more, and waits for that. */
export async function forceReconcile(operator: Operator, scenario: Scenario): Promise<void> {
  const before = await waitUntilIdle(operator);
  await scenario.touch();
  await waitUntilIdle(operator, before);
}
