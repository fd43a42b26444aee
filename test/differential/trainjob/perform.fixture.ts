import { setTimeout as sleep } from 'node:timers/promises';
import { ClusterTrainingRuntime, type RuntimeObject, TrainingRuntime, TrainJob } from '@muster/crd-schema';
import { exitedStatus, FakeKubelet } from '@muster/fake-kubelet';
import { defineResource, hasStatus, type KubeObject, Pods, type Stored } from '@muster/kube-client';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import { eventually } from '@muster/local-cluster';
import { jobsOf } from '../compare/side.fixture.ts';
import type { Job } from '../compare/view.fixture.ts';
import { hasStopped } from '../mpi/views.fixture.ts';
import { restartedStatus } from '../training/perform.fixture.ts';
import { type Action, specOf } from './actions.fixture.ts';
import { patchOf } from './manifests.fixture.ts';
import { JOB_LABEL, type TrainJobSide } from './views.fixture.ts';

/** The Job controller backs off for 10 s or more from the time at which a pod ended. With this time it does not wait. */
const anHourAgo = () => ({ at: Date.now() - 3_600_000 });

const KUEUE = 'kueue.x-k8s.io/manager';

function locate(runtime: RuntimeObject, namespace: string) {
  const { apiVersion, kind, plural, namespaced } =
    runtime.kind === TrainingRuntime.kind ? TrainingRuntime : ClusterTrainingRuntime;
  const metadata = {
    ...runtime.metadata,
    name: runtime.metadata?.name ?? '',
    ...(namespaced && { namespace }),
  };
  return {
    resource: defineResource<KubeObject>(apiVersion, kind, plural, namespaced ? 'Namespaced' : 'Cluster'),
    metadata,
  };
}

/** Resolves to false, and notes it, if the API server refuses the request. */
async function isAccepted(side: TrainJobSide, job: Job, what: string, request: Promise<unknown>) {
  try {
    await request;
    return true;
  } catch (error) {
    if (!hasStatus(error, 400, 403, 422)) throw error;
    side.refusals.set(job.metadata.name, { what, message: String(error) });
    return false;
  }
}

/** Creates the runtime of a job. Trainer's webhook reads runtimes from a cache, so this comes well before the job. */
export async function submitRuntime(side: TrainJobSide, job: Job, runtime: RuntimeObject): Promise<void> {
  const { resource, metadata } = locate(runtime, side.namespace);
  const request = side.client.create(resource, { ...runtime, metadata }).catch((error: unknown) => {
    // Several examples share a runtime.
    if (!hasStatus(error, 409)) throw error;
  });
  await isAccepted(side, job, 'runtime', request);
}

export async function perform(
  side: TrainJobSide,
  job: Job,
  runtime: RuntimeObject,
  action: Action,
): Promise<unknown> {
  const { client, namespace } = side;
  const kubelet = new FakeKubelet(client);
  const ref = { namespace, name: job.metadata.name };
  const edit = (spec: object) =>
    isAccepted(
      side,
      job,
      action.verb,
      client.patch(jobsOf(TrainJob), ref, { type: 'merge', body: { spec } }),
    );
  const pods = () => client.list(Pods, { namespace, labelSelector: `${JOB_LABEL}=${ref.name}` });

  async function onEach(names: readonly string[], act: (pod: Stored<Pod>) => Promise<unknown>) {
    const chosen = (await pods()).filter(
      (pod) => !hasStopped(pod) && names.some((name) => `${pod.spec?.hostname}-`.startsWith(`${name}-`)),
    );
    await Promise.all(chosen.map(act));
  }

  switch (action.verb) {
    case 'submit':
      if (side.refusals.has(ref.name)) return undefined;
      return isAccepted(
        side,
        job,
        'job',
        client.create(jobsOf(TrainJob), { ...job, metadata: { ...job.metadata, namespace } }),
      );
    case 'delete':
      return client.delete(jobsOf(TrainJob), ref);
    case 'deleteRuntime': {
      const { resource, metadata } = locate(runtime, namespace);
      return client.delete(resource, metadata);
    }
    case 'suspend':
    case 'resume':
      return edit({ suspend: action.verb === 'suspend' });
    case 'patch':
    case 'unpatch': {
      const { runtimePatches = [] } = specOf(job);
      const others = runtimePatches.filter(({ manager }) => manager !== KUEUE);
      const flavor = others.length < runtimePatches.length ? 'reserved' : 'spot';
      return edit({
        runtimePatches: action.verb === 'patch' ? [...others, admission(runtime, flavor)] : others,
      });
    }
    case 'run':
      return onEach([ref.name], async (pod) => pod.status?.phase === 'Pending' && kubelet.run(pod));
    case 'runOnly':
      return onEach(action.names, (pod) => kubelet.run(pod));
    case 'succeed':
      return onEach(action.names, (pod) => kubelet.exit(pod, 0, anHourAgo()));
    case 'crash':
      return onEach(action.names, (pod) =>
        pod.spec?.restartPolicy === 'OnFailure'
          ? kubelet.setStatus(pod, restartedStatus(pod))
          : kubelet.exit(pod, action.code, anHourAgo()),
      );
    case 'evict':
      return onEach(action.names, (pod) => {
        const conditions = [{ type: 'DisruptionTarget', status: 'True', reason: 'TerminationByKubelet' }];
        const status = exitedStatus({ ...pod, status: { ...pod.status, conditions } }, 137, anHourAgo());
        return kubelet.setStatus(pod, { ...status, reason: 'Evicted' });
      });
    // Only a pod that is bound to a node stays while it terminates.
    case 'bind':
      return onEach(action.names, (pod) => kubelet.bindAndWait(pod));
    case 'remove':
      return onEach(action.names, (pod) => client.delete(Pods, pod.metadata));
    case 'finishDeletion':
      for (const pod of (await pods()).filter(({ metadata }) => metadata.deletionTimestamp)) {
        if (!hasStopped(pod)) await kubelet.exit(pod, 143, anHourAgo());
        await kubelet.finishDeletion(pod);
      }
      return undefined;
    case 'wait':
      return sleep(action.seconds * 1000);
    case 'awaitEnd':
      return eventually(`${ref.name} to fail`, async () => {
        const { status } = (await client.get(jobsOf(TrainJob), ref)) ?? {};
        if (!status?.conditions?.some(({ type }) => type === 'Failed'))
          throw new Error(JSON.stringify(status));
      });
  }
}

/** What Kueue adds to every replicated job when it admits a job. */
function admission({ spec }: RuntimeObject, flavor: string) {
  const template = {
    metadata: { labels: { 'kueue.x-k8s.io/podset': 'set' }, annotations: { 'kueue.x-k8s.io/workload': 'w' } },
    spec: {
      nodeSelector: { flavor },
      tolerations: [{ key: flavor, operator: 'Exists' }],
      schedulingGates: [{ name: 'kueue.x-k8s.io/topology' }],
    },
  };
  const names = spec?.template?.spec?.replicatedJobs?.map(({ name }) => name) ?? [];
  return patchOf(Object.fromEntries(names.map((name) => [name, template])), KUEUE);
}
