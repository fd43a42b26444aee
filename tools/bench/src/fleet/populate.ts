import { type JobStatus, RECORD_ANNOTATION } from '@muster/crd-schema';
import { runningStatus, waitingStatus } from '@muster/fake-kubelet';
import { type KubeClient, Pods } from '@muster/kube-client';
import type { Pod, PodStatus } from '@muster/kubernetes-api/core/v1';
import { inParallel } from '../work/in-parallel.ts';
import { jobOf } from '../work/jobs.ts';
import { LARGE_TEMPLATE } from '../work/large-template.ts';
import { Jobs, plannedWrites } from '../work/writes.ts';

export const REPLICAS = 4;
/** The first jobs each have one worker that waits for one of these reasons. */
export const PROBLEMS = ['CrashLoopBackOff', 'ImagePullBackOff', 'CreateContainerError'] as const;

/** Stores the running jobs numbered from `from` up to `to`, and their pods, as an operator and kubelets would have. */
export function populateFleet(
  client: KubeClient,
  from: number,
  to: number,
  signal: AbortSignal,
): Promise<void> {
  const numbers = Array.from({ length: to - from }, (_, at) => from + at);
  return inParallel(numbers, (number) => storeJob(client, number, signal));
}

async function storeJob(client: KubeClient, number: number, signal: AbortSignal): Promise<void> {
  const params = { name: `job-${number}`, replicas: REPLICAS, template: LARGE_TEMPLATE };
  const job = await client.create(Jobs, jobOf(params), { signal });
  const since = job.metadata.creationTimestamp ?? '';
  const record = {
    version: 1,
    uid: job.metadata.uid,
    revision: 1,
    time: { phase: 'running', since, accelerators: 32 },
  };
  const metadata = { annotations: { [RECORD_ANNOTATION]: JSON.stringify(record) } };
  const status: JobStatus = {
    startTime: since,
    conditions: (['Created', 'Running'] as const).map((type) => ({
      type,
      status: 'True',
      lastTransitionTime: since,
    })),
    replicaStatuses: { Master: { active: 1 }, Worker: { active: REPLICAS - 1 } },
  };
  const asStatus = { subresource: 'status', signal };
  await client.patch(Jobs, job.metadata, { type: 'merge', body: { metadata } }, { signal });
  await client.patch(Jobs, job.metadata, { type: 'merge', body: { status } }, asStatus);

  const pods = plannedWrites(job).children.filter(({ resource }) => resource.kind === Pods.kind);
  for (const [at, { object }] of pods.entries()) {
    const planned: Pod = object;
    const pod = { ...planned, spec: { containers: [], ...planned.spec, nodeName: `node-${number}-${at}` } };
    const stored = await client.submit(Pods, pod, { signal });
    const problem = at === 1 ? PROBLEMS[number] : undefined;
    const podStatus: PodStatus = problem
      ? waitingStatus(pod, { reason: problem })
      : runningStatus(pod, { at: Date.now() });
    await client.patch(Pods, stored, { type: 'merge', body: { status: podStatus } }, asStatus);
  }
}
