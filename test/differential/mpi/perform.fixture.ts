import { exitedStatus, FakeKubelet, runningStatus } from '@muster/fake-kubelet';
import { ConfigMaps, Jobs, Pods, type Resource, Secrets, Services, type Stored } from '@muster/kube-client';
import type { Pod, PodStatus } from '@muster/kubernetes-api/core/v1';
import { jobsOf, type Side } from '../compare/side.fixture.ts';
import { type Job, named, type View } from '../compare/view.fixture.ts';
import { restartedStatus } from '../training/perform.fixture.ts';
import type { Action } from './actions.fixture.ts';
import { KIND } from './jobs.fixture.ts';
import { BATCH_JOB, hasStopped, isLauncher } from './views.fixture.ts';

const RESOURCES: Record<string, Resource> = {
  Service: Services,
  ConfigMap: ConfigMaps,
  Secret: Secrets,
  [BATCH_JOB]: Jobs,
};

const CHILD_EDITS: Record<string, object> = {
  Service: { spec: { selector: { edited: 'yes' } } },
  ConfigMap: { data: { hostfile: 'edited', extra: 'edited' } },
  Secret: { data: { 'ssh-publickey': null } },
  PodGroup: { spec: { minMember: 99 } },
};

/** The Job controller backs off for 10 s or more from the time at which a pod ended. With this time it does not wait. */
const anHourAgo = () => ({ at: Date.now() - 3_600_000 });

/** Performs an action in one side's namespace. `view` is that side's. */
export async function perform(side: Side, job: Job, view: View, action: Action): Promise<unknown> {
  const { client, namespace, podGroups } = side;
  const kubelet = new FakeKubelet(client);
  const ref = { namespace, name: job.metadata.name };
  const edit = (spec: object) => client.patch(jobsOf(KIND), ref, { type: 'merge', body: { spec } });
  const editTemplates = (change: (spec: Pod['spec']) => object) => {
    const specs = Object.entries(job.spec.mpiReplicaSpecs as Record<string, { template: Pod }>);
    const changes = specs.map(([type, { template }]) => [
      type,
      { template: { spec: change(template.spec) } },
    ]);
    return edit({ mpiReplicaSpecs: Object.fromEntries(changes) });
  };
  const pods = () =>
    client.list(Pods, { namespace, labelSelector: `training.kubeflow.org/job-name=${ref.name}` });

  /** Only a pod that is bound to a node stays while it terminates, so each is bound before it gets a status. */
  async function report(name: string, statusOf: (pod: Pod) => PodStatus): Promise<Stored<Pod>> {
    const pod = isLauncher(name)
      ? (await pods()).find((each) => each.metadata.generateName && !hasStopped(each))
      : await client.get(Pods, { namespace, name });
    if (pod && !pod.spec?.nodeName) await kubelet.bindAndWait(pod);
    if (!pod || !(await kubelet.setStatus(pod, statusOf(pod))))
      throw new Error(`There is no pod ${namespace}/${name} to report a status for`);
    return pod;
  }

  switch (action.verb) {
    case 'submit':
      return client.create(jobsOf(KIND), { ...job, metadata: { ...job.metadata, namespace } });
    case 'delete':
      return client.delete(jobsOf(KIND), ref);
    case 'suspend':
    case 'resume':
      return edit({ runPolicy: { suspend: action.verb === 'suspend' } });
    case 'expire':
      return edit({ runPolicy: { activeDeadlineSeconds: 1 } });
    case 'scale':
      return edit({ mpiReplicaSpecs: { Worker: { replicas: action.replicas } } });
    case 'editSlots':
      return edit({ slotsPerWorker: 2 });
    case 'editPlacement':
      return editTemplates(() => ({
        nodeSelector: { flavor: 'spot' },
        tolerations: [{ key: 'spot', operator: 'Exists' }],
      }));
    case 'editImage':
      return editTemplates((spec) => ({
        containers: spec?.containers.map((each) => ({ ...each, image: 'edited' })),
      }));
    case 'removeChild':
    case 'editChild': {
      const resource = RESOURCES[action.kind] ?? (podGroups as Resource);
      const child = { namespace, name: named(view, action.kind)[0]?.[0] ?? '' };
      return action.verb === 'removeChild'
        ? client.delete(resource, child, { propagationPolicy: 'Background' })
        : client.patch(resource, child, { type: 'merge', body: CHILD_EDITS[action.kind] ?? {} });
    }
    case 'run':
      return Promise.all(action.names.map((name) => report(name, runningStatus)));
    case 'runUnready': {
      const conditions = [{ type: 'Ready', status: 'False' }];
      return Promise.all(
        action.names.map((name) => report(name, (pod) => ({ ...runningStatus(pod), conditions }))),
      );
    }
    case 'restart':
      return report(action.name, restartedStatus);
    case 'exit':
      return report(action.name, (pod) => exitedStatus(pod, action.code, anHourAgo()));
    case 'evict':
      return report(action.name, (pod) => ({ ...exitedStatus(pod, 137, anHourAgo()), reason: 'Evicted' }));
    case 'drain':
      return client.delete(Pods, (await report(action.name, () => ({}))).metadata);
    case 'finishDeletion':
      for (const pod of (await pods()).filter(({ metadata }) => metadata.deletionTimestamp)) {
        // A kubelet reports how the containers ended before it removes a pod. The Job controller waits for that.
        if (!hasStopped(pod)) await kubelet.exit(pod, 143, anHourAgo());
        await kubelet.finishDeletion(pod);
      }
      return undefined;
  }
}
