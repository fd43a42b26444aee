import {
  defineResource,
  hasStatus,
  type KubeClient,
  type KubeObject,
  Nodes,
  Pods,
  type RequestOptions,
} from '@muster/kube-client';
import type { Pod, PodStatus } from '@muster/kubernetes-api/core/v1';
import { exitedStatus, runningStatus, type StatusDetails } from './status.ts';

/** Sent to a pod's `binding` subresource, which checks the uid. The older `bindings` resource ignores it. */
const Bindings = defineResource<KubeObject & { target: object }>('v1', 'Binding', 'pods');

export interface FakeKubeletOptions extends Pick<RequestOptions, 'signal'> {
  /** The Node that `bind` and `heartbeat` use. `node` by default. */
  readonly nodeName?: string;
}

/**
 * Makes the API requests that a kubelet would. A pod needs a namespace and a name. If it also has a uid,
 * a request never touches a replacement with the same name. A method resolves to false if the pod no longer exists.
 */
export class FakeKubelet {
  readonly client: KubeClient;
  readonly nodeName: string;
  readonly #request: RequestOptions;

  constructor(client: KubeClient, { nodeName = 'node', ...request }: FakeKubeletOptions = {}) {
    this.client = client;
    this.nodeName = nodeName;
    this.#request = request;
  }

  run(pod: Pod, details?: StatusDetails): Promise<boolean> {
    return this.setStatus(pod, runningStatus(pod, details));
  }

  exit(pod: Pod, exitCode: number, details?: StatusDetails): Promise<boolean> {
    return this.setStatus(pod, exitedStatus(pod, exitCode, details));
  }

  /** Merges `status` into the pod's status. */
  setStatus(pod: Pod, status: PodStatus): Promise<boolean> {
    const { uid, ...ref } = identityOf(pod);
    const body = { ...(uid && { metadata: { uid } }), status };
    const options = { ...this.#request, subresource: 'status' };
    return unlessGone(this.client.patch(Pods, ref, { type: 'merge', body }, options));
  }

  /**
   * Assigns the pod to the Node, as a scheduler would. The API server removes an unassigned pod as soon as it is
   * deleted, but keeps an assigned one as terminating until `finishDeletion`. False also for a pod that is
   * already assigned.
   */
  bind(pod: Pod): Promise<boolean> {
    const binding = { metadata: identityOf(pod), target: { kind: 'Node', name: this.nodeName } };
    return unlessGone(this.client.create(Bindings, binding, { ...this.#request, subresource: 'binding' }));
  }

  /**
   * Like `bind`, for a pod that may be deleted straight afterwards. The API server chooses a deletion's grace period
   * from its watch cache, and removes the pod at once if it is still unassigned there. So this waits for the cache.
   */
  async bindAndWait(pod: Pod): Promise<boolean> {
    if (!(await this.bind(pod))) return false;
    const { namespace, name } = identityOf(pod);
    // A watch from version 0 starts with the cache's state.
    const options = {
      ...this.#request,
      namespace,
      fieldSelector: `metadata.name=${name}`,
      resourceVersion: '0',
    };
    for await (const event of this.client.watch(Pods, options))
      if (event.type !== 'BOOKMARK' && event.object.spec?.nodeName) return true;
    throw new Error(`The watch of pod ${namespace}/${name} ended before it showed the pod's node`);
  }

  /** Removes a terminating pod, as a kubelet does once its containers have stopped. */
  async finishDeletion(pod: Pod): Promise<boolean> {
    const { uid, ...ref } = identityOf(pod);
    return unlessGone(this.client.delete(Pods, ref, { ...this.#request, uid, gracePeriodSeconds: 0 }));
  }

  /** Creates the Node if it is missing, and reports it as Ready. */
  async heartbeat(): Promise<void> {
    const ref = { name: this.nodeName };
    if (!(await this.client.get(Nodes, ref, this.#request)))
      await this.client.create(Nodes, { metadata: ref }, this.#request);
    const conditions = [{ type: 'Ready', status: 'True', lastHeartbeatTime: new Date().toISOString() }];
    const options = { ...this.#request, subresource: 'status' };
    await this.client.patch(Nodes, ref, { type: 'merge', body: { status: { conditions } } }, options);
  }
}

function identityOf({ metadata: { namespace, name, uid } = {} }: Pod) {
  if (!namespace || !name) throw new Error('The pod needs metadata.namespace and metadata.name');
  return { namespace, name, uid };
}

/** A wrong uid is a 409 for a delete or a binding. For a patch it is a 422, as an attempt to change the uid. */
async function unlessGone(request: Promise<unknown>): Promise<boolean> {
  try {
    return (await request) !== 'gone';
  } catch (error) {
    if (hasStatus(error, 404, 409) || (hasStatus(error, 422) && String(error).includes('metadata.uid')))
      return false;
    throw error;
  }
}
