import { setTimeout as sleep } from 'node:timers/promises';
import type { JobStatus } from '@muster/crd-schema';
import type { KubeClient } from '@muster/kube-client';
import { BenchError } from '../bench-error.ts';
import { type JobParams, NAMESPACE } from './jobs.ts';
import { Jobs } from './writes.ts';

const TIMEOUT_MS = 10 * 60_000;

/** Resolves once the job's status counts every replica as `active`, or as `succeeded`. */
export async function untilCounted(
  client: KubeClient,
  { name, replicas, namespace = NAMESPACE }: JobParams,
  field: 'active' | 'succeeded',
  signal: AbortSignal,
): Promise<void> {
  const counted = (status: JobStatus | undefined) =>
    Object.values(status?.replicaStatuses ?? {}).reduce((sum, each) => sum + (each[field] ?? 0), 0);
  for (const deadline = Date.now() + TIMEOUT_MS; Date.now() < deadline;) {
    if (counted((await client.get(Jobs, { namespace, name }, { signal }))?.status) === replicas) return;
    await sleep(100, undefined, { signal });
  }
  throw new BenchError(`The status of ${name} never counted ${replicas} replicas as ${field}`);
}
