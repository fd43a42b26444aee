import { withTimeout } from '../clock.ts';
import type { Reconcile, ReconcileDependencies } from './executor.ts';
import { Interrupted } from './perform.ts';
import type { BestEffortApply } from './plan.ts';
import { failureReports, report } from './report.ts';

/** Sends a plan's `bestEffort`. It never rejects. */
export async function applyBestEffort(
  options: ReconcileDependencies,
  { subject, request }: Reconcile,
  apply: BestEffortApply,
): Promise<void> {
  const { client, clock } = options;
  const { resource, object, fieldManager, timeoutMs } = apply;
  const patch = { type: 'apply', body: object, fieldManager, force: true } as const;
  // The client's own timeout leaves out the time in its queue, which delays the plan just as much.
  await withTimeout(clock, timeoutMs, request.signal, async (signal) => {
    try {
      await client.patch(resource, object.metadata, patch, { ...request, signal });
    } catch (error) {
      if (error instanceof Interrupted || request.signal?.aborted) return;
      const cause = signal.aborted ? `no answer came within ${timeoutMs} ms` : error;
      report(options, subject, failureReports(apply, cause));
    }
  });
}
