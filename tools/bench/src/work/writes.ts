import { type JobStatus, PyTorchJob, type TrainingJob } from '@muster/crd-schema';
import { defineResource, type KubeClient, type Resource, type Stored } from '@muster/kube-client';
import { pytorch, trainingJobControllers } from '@muster/training-job-controller';
import { inParallel } from './in-parallel.ts';
import { jobOf, type Order } from './jobs.ts';

export interface Write {
  readonly resource: Resource;
  readonly object: { readonly metadata: { readonly name: string } };
}

const NOTHING = {
  children: () => [],
  departed: () => [],
  find: () => undefined,
  reading: () => undefined,
  writtenStatus: undefined,
};

export const Jobs = defineResource<TrainingJob>(PyTorchJob.apiVersion, PyTorchJob.kind, PyTorchJob.plural);

/** The status and every object that the operator would write for a new job, from the operator's own planner. */
export function plannedWrites(job: Stored<TrainingJob>): {
  status: JobStatus | undefined;
  children: Write[];
} {
  const [planned] = trainingJobControllers([pytorch], { writesPerPass: Infinity }).map(({ plan, owners }) =>
    plan(owners.trim(job, undefined), NOTHING, Date.now()),
  );
  const children = (planned?.actions ?? []).filter((action) => action.verb === 'create');
  return { status: planned?.status?.value, children };
}

/** Makes a job and its children as an operator would have, and resolves to the children. */
export async function populate(client: KubeClient, order: Order, signal: AbortSignal): Promise<Write[]> {
  const job = await client.create(Jobs, jobOf(order), { signal });
  const { status, children } = plannedWrites(job);
  await client.patch(
    Jobs,
    job.metadata,
    { type: 'merge', body: { status } },
    { subresource: 'status', signal },
  );
  await inParallel(children, ({ resource, object }) => client.submit(resource, object, { signal }));
  return children;
}

export function submit(client: KubeClient, orders: readonly Order[], signal: AbortSignal): Promise<void> {
  return inParallel(orders, (order) => client.submit(Jobs, jobOf(order), { signal }));
}
