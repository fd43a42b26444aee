import { exitedStatus, FakeKubelet, initFailedStatus, runningStatus } from '@muster/fake-kubelet';
import { Pods, type Resource, Services } from '@muster/kube-client';
import type { Pod, PodStatus } from '@muster/kubernetes-api/core/v1';
import { kindOf } from './jobs.fixture.ts';
import type { Action } from './actions.fixture.ts';
import { jobsOf, type Side } from '../compare/side.fixture.ts';
import { type Job, named, type PodView, type View } from '../compare/view.fixture.ts';

/** Performs an action in one side's namespace. `view` is that side's. */
export async function perform(side: Side, job: Job, view: View, action: Action): Promise<unknown> {
  const { client, namespace, podGroups } = side;
  const kind = kindOf(job);
  const patch = (resource: Resource, name: string, body: object, subresource?: string) =>
    client.patch(resource, { namespace, name }, { type: 'merge', body }, { subresource });
  const edit = (spec: object) => patch(jobsOf(kind), job.metadata.name, { spec });

  switch (action.verb) {
    case 'submit':
      return client.create(jobsOf(kind), { ...job, metadata: { ...job.metadata, namespace } });
    case 'admit':
      return podGroups && patch(podGroups, job.metadata.name, { status: { phase: 'Inqueue' } }, 'status');
    case 'suspend':
    case 'resume':
      return edit({ runPolicy: { suspend: action.verb === 'suspend' } });
    case 'expire':
      return edit({ runPolicy: { activeDeadlineSeconds: 1 } });
    case 'dropMetrics':
      return edit({ elasticPolicy: { metrics: null } });
    case 'scale':
      return edit({ [kind.replicaField]: { Worker: { replicas: action.replicas } } });
    case 'editTemplate': {
      const change = { template: { spec: { nodeSelector: { flavor: 'spot' } } } };
      const types = Object.keys(job.spec[kind.replicaField] as object);
      return edit({ [kind.replicaField]: Object.fromEntries(types.map((type) => [type, change])) });
    }
    case 'removeService':
      return client.delete(Services, { namespace, name: action.name });
    case 'editService':
      return patch(Services, action.name, { spec: { selector: { edited: 'yes' } } });
    case 'remove':
      return removePod(side, action.name);
    case 'finishDeletion': {
      const terminating = named<PodView>(view, 'Pod').filter(([, pod]) => pod.metadata?.deletionTimestamp);
      return Promise.all(terminating.map(([name]) => removePod(side, name)));
    }
    case 'run':
      return Promise.all(action.names.map((name) => report(side, name, runningStatus)));
    case 'restart':
      return report(side, action.name, restartedStatus);
    case 'exit':
      return report(side, action.name, (pod) => exitedStatus(pod, action.code, { at: Date.now() }));
    case 'drain':
      // Only a pod that is bound to a node stays while it terminates.
      await new FakeKubelet(client).bindAndWait({ metadata: { namespace, name: action.name } });
      await client.delete(Pods, { namespace, name: action.name });
      return report(side, action.name, (pod) => exitedStatus(pod, action.code, { at: Date.now() }));
    case 'evict':
      return report(side, action.name, () => ({ phase: 'Failed', reason: 'Evicted', containerStatuses: [] }));
    case 'failInit':
      return report(side, action.name, (pod) => initFailedStatus(pod, action.code, { at: Date.now() }));
  }
}

async function removePod({ client, namespace }: Side, name: string): Promise<void> {
  const ref = { namespace, name };
  const pod = await client.get(Pods, ref);
  if (!pod) return;
  await new FakeKubelet(client).finishDeletion(pod);
  if (pod.metadata.finalizers)
    await client.patch(Pods, ref, { type: 'merge', body: { metadata: { finalizers: null } } });
}

/** The first container has crashed and been restarted. The others have kept running. */
export function restartedStatus(pod: Pod): PodStatus {
  const status = runningStatus(pod);
  const lastState = exitedStatus(pod, 1, { at: Date.now() }).containerStatuses?.[0]?.state;
  const containerStatuses = status.containerStatuses?.map((container, index) =>
    index === 0 ? { ...container, restartCount: container.restartCount + 1, lastState } : container,
  );
  return { ...status, containerStatuses };
}

async function report(
  { client, namespace }: Side,
  name: string,
  statusOf: (pod: Pod) => PodStatus,
): Promise<void> {
  const pod = await client.get(Pods, { namespace, name });
  if (!pod || !(await new FakeKubelet(client).setStatus(pod, statusOf(pod))))
    throw new Error(`There is no pod ${namespace}/${name} to report a status for`);
}
