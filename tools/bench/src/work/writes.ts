import { Sandbox } from '@muster/controller-runtime/sandbox';
import { type JobStatus, PyTorchJob, type TrainingJob } from '@muster/crd-schema';
import { defineResource, type KubeClient, type Resource, type Stored } from '@muster/kube-client';
import { pytorch, trainingJobControllers } from '@muster/training-job-controller';
import { inParallel } from './in-parallel.ts';
import { jobOf, type JobParams, NAMESPACE } from './jobs.ts';

export interface Write {
  readonly resource: Resource;
  readonly object: { readonly metadata: { readonly name: string } };
}

export const Jobs = defineResource<TrainingJob>(PyTorchJob.apiVersion, PyTorchJob.kind, PyTorchJob.plural);

/** The API's path to such objects in the benchmark's namespace. */
export function collectionPath({ apiVersion, plural }: Resource): string {
  return `/${apiVersion === 'v1' ? 'api' : 'apis'}/${apiVersion}/namespaces/${NAMESPACE}/${plural}`;
}

/** The status and every object that the operator would write for a new job, from the operator's own planner. */
export function plannedWrites(job: Stored<TrainingJob>): {
  status: JobStatus | undefined;
  children: Write[];
} {
  const [planned] = trainingJobControllers([pytorch], { writesPerReconcile: Infinity }).map((controller) => {
    const sandbox = new Sandbox(controller, { now: Date.now() });
    sandbox.put(Jobs, job);
    return sandbox.plan();
  });
  const children = (planned?.actions ?? []).filter((action) => action.verb === 'create');
  return { status: planned?.status?.value, children };
}

/** Creates a job and its children as an operator would have, and resolves to the children. */
export async function populate(client: KubeClient, params: JobParams, signal: AbortSignal): Promise<Write[]> {
  const job = await client.create(Jobs, jobOf(params), { signal });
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

export function submit(
  client: KubeClient,
  allParams: readonly JobParams[],
  signal: AbortSignal,
): Promise<void> {
  return inParallel(allParams, (params) => client.submit(Jobs, jobOf(params), { signal }));
}
