import { defineResource, type KubeObject, Pods, type Resource, Services } from '@muster/kube-client';
import type { Container, ContainerState, PodStatus } from '@muster/kubernetes-api/core/v1';
import { type Job, kindOf } from './jobs.fixture.ts';
import { type Move, named } from './moves.fixture.ts';
import { jobsOf, type PodView, type Side, type View } from './side.fixture.ts';

const Bindings = defineResource<KubeObject & { target: object }>('v1', 'Binding', 'bindings');

/** Makes a move in one side's namespace, playing the kubelet where it must. `view` is that side's. */
export async function perform(side: Side, job: Job, view: View, move: Move): Promise<unknown> {
  const { client, namespace, podGroups } = side;
  const kind = kindOf(job);
  const patch = (resource: Resource, name: string, body: object, subresource?: string) =>
    client.patch(resource, { namespace, name }, { type: 'merge', body }, { subresource });
  const edit = (spec: object) => patch(jobsOf(kind), job.metadata.name, { spec });

  switch (move.verb) {
    case 'submit':
      return client.create(jobsOf(kind), { ...job, metadata: { ...job.metadata, namespace } });
    case 'admit':
      return podGroups && patch(podGroups, job.metadata.name, { status: { phase: 'Inqueue' } }, 'status');
    case 'suspend':
    case 'resume':
      return edit({ runPolicy: { suspend: move.verb === 'suspend' } });
    case 'expire':
      return edit({ runPolicy: { activeDeadlineSeconds: 1 } });
    case 'dropMetrics':
      return edit({ elasticPolicy: { metrics: null } });
    case 'scale':
      return edit({ [kind.replicaField]: { Worker: { replicas: move.replicas } } });
    case 'editTemplate': {
      const change = { template: { spec: { nodeSelector: { flavor: 'spot' } } } };
      const types = Object.keys(job.spec[kind.replicaField] as object);
      return edit({ [kind.replicaField]: Object.fromEntries(types.map((type) => [type, change])) });
    }
    case 'removeService':
      return client.delete(Services, { namespace, name: move.name });
    case 'editService':
      return patch(Services, move.name, { spec: { selector: { edited: 'yes' } } });
    case 'remove':
      return removePod(side, move.name);
    case 'reap': {
      const going = named<PodView>(view, 'Pod').filter(([, pod]) => pod.metadata?.deletionTimestamp);
      return Promise.all(going.map(([name]) => removePod(side, name)));
    }
    case 'run':
      return Promise.all(move.names.map((name) => report(side, name, 'Running', { running: {} })));
    case 'restart':
      return report(side, move.name, 'Running', { running: {} }, 1);
    case 'exit':
      return exit(side, move.name, move.code);
    case 'drain':
      // Only a pod on a node stays while it terminates.
      await client.create(Bindings, { metadata: { namespace, name: move.name }, target: { name: 'node' } });
      await client.delete(Pods, { namespace, name: move.name });
      return exit(side, move.name, move.code);
    case 'evict':
      return setStatus(side, move.name, { phase: 'Failed', reason: 'Evicted', containerStatuses: [] });
    case 'failInit': {
      const { initContainers = [], containers = [] } = (view[`Pod/${move.name}`] as PodView).spec ?? {};
      const waiting = { waiting: { reason: 'PodInitializing' } };
      return setStatus(side, move.name, {
        phase: 'Failed',
        initContainerStatuses: initContainers.map((each, at) =>
          statusOf(each, at ? waiting : ended(move.code)),
        ),
        containerStatuses: containers.map((each) => statusOf(each, waiting)),
      });
    }
  }
}

async function removePod({ client, namespace }: Side, name: string): Promise<void> {
  const ref = { namespace, name };
  const { uid, finalizers } = (await client.get(Pods, ref))?.metadata ?? {};
  await client.delete(Pods, ref, { gracePeriodSeconds: 0, uid });
  if (finalizers) await client.patch(Pods, ref, { type: 'merge', body: { metadata: { finalizers: null } } });
}

const ended = (exitCode: number): ContainerState => ({
  terminated: { exitCode, reason: exitCode ? 'Error' : 'Completed', finishedAt: new Date().toISOString() },
});

const statusOf = ({ name, image = '' }: Container, state: ContainerState) => ({
  name,
  image,
  imageID: '',
  ready: 'running' in state,
  restartCount: 0,
  state,
});

const exit = (side: Side, name: string, code: number) =>
  report(side, name, code ? 'Failed' : 'Succeeded', ended(code));

/** Puts every container in `state`. `restarts` are added to the first one's. */
async function report(side: Side, name: string, phase: string, state: ContainerState, restarts = 0) {
  const { spec, status } = (await side.client.get(Pods, { namespace: side.namespace, name })) ?? {};
  const containerStatuses = spec?.containers.map((each, at) => ({
    ...statusOf(each, state),
    restartCount: (status?.containerStatuses?.[at]?.restartCount ?? 0) + (at === 0 ? restarts : 0),
    ...(at === 0 && restarts > 0 && { lastState: ended(1) }),
  }));
  const initContainerStatuses = spec?.initContainers?.map((each) => statusOf(each, ended(0)));
  return setStatus(side, name, { phase, containerStatuses, initContainerStatuses });
}

function setStatus({ client, namespace }: Side, name: string, status: PodStatus) {
  return client.patch(
    Pods,
    { namespace, name },
    { type: 'merge', body: { status } },
    { subresource: 'status' },
  );
}
