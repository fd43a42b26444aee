import {
  ApiError,
  defineResource,
  Events,
  type KubeClient,
  type KubeObject,
  Leases,
  Pods,
  type Resource,
  type Selection,
  type Stored,
  TransportError,
} from '@muster/kube-client';
import type { Lease } from '@muster/kubernetes-api/coordination/v1';
import type { Event, Node, Pod } from '@muster/kubernetes-api/core/v1';
import type { Unseen } from '../evidence.ts';
import { conditionOf } from '../pods/trouble.ts';

const Nodes = defineResource<Node>('v1', 'Node', 'nodes', 'Cluster');

/** Above the largest job, so that one request is always enough. */
const MOST_PODS = 25_000;
const MOST_EVENTS = 5000;
const MOST_NODES = 10;

/** Reads what it may in one namespace, and notes the rest. No method makes more requests for a larger workload. */
export class Witness {
  readonly #client: KubeClient;
  readonly #namespace: string | undefined;
  readonly #unseen = new Map<string, string>();

  constructor(client: KubeClient, namespace: string | undefined) {
    this.#client = client;
    this.#namespace = namespace;
  }

  get unseen(): Unseen[] {
    return [...this.#unseen]
      .map(([what, why]) => ({ what, why }))
      .sort((a, b) => a.what.localeCompare(b.what));
  }

  get<T extends KubeObject>(
    what: string,
    resource: Resource<T>,
    name: string,
  ): Promise<Stored<T> | undefined> {
    const namespace = resource.namespaced ? this.#namespace : undefined;
    return this.#attempt(what, () => this.#client.get(resource, { namespace, name }));
  }

  list<T extends KubeObject>(
    what: string,
    resource: Resource<T>,
    selection: Selection = {},
    pageSize = 500,
  ): Promise<Stored<T>[] | undefined> {
    return this.#attempt(what, async () => {
      for await (const { items } of this.#client.pages(resource, {
        namespace: this.#namespace,
        ...selection,
        pageSize,
      })) {
        if (items.length >= pageSize) this.#unseen.set(`all ${what}`, `only the first ${pageSize} were read`);
        return [...items];
      }
      return [];
    });
  }

  /** Asked first for a kind that may not be installed, as reading that would be refused rather than not found. */
  async serves(resource: Resource): Promise<boolean> {
    return (
      (await this.#attempt(`the API ${resource.apiVersion}`, () => this.#client.serves(resource))) ?? false
    );
  }

  pods(labelSelector: string): Promise<Stored<Pod>[] | undefined> {
    return this.list('pods', Pods, { labelSelector }, MOST_PODS);
  }

  async warnings(involved: `${'uid' | 'kind'}=${string}`): Promise<Event[]> {
    const fieldSelector = `type=Warning,involvedObject.${involved}`;
    return (await this.list('events', Events, { fieldSelector }, MOST_EVENTS)) ?? [];
  }

  /** Pods' warnings and Nodes, which matter only for pods that are not ready. Those of a lost node never are. */
  async aroundPods(pods: readonly Pod[] = []): Promise<{ events: Event[]; nodes: Node[] }> {
    const unready = pods.filter(
      (pod) =>
        pod.spec?.nodeName &&
        !conditionOf(pod, 'Ready', 'True') &&
        !['Succeeded', 'Failed'].includes(pod.status?.phase ?? ''),
    );
    // The others crash once a peer is lost, while the lost one's containers still seem to run.
    const seemsToRun = (pod: Pod) =>
      Number(!!pod.status?.containerStatuses?.every(({ state }) => state?.running));
    const names = new Set(
      unready.sort((a, b) => seemsToRun(b) - seemsToRun(a)).map(({ spec }) => spec?.nodeName ?? ''),
    );
    const [events, nodes] = await Promise.all([
      unready.length > 0 ? this.warnings('kind=Pod') : [],
      Promise.all([...names].slice(0, MOST_NODES).map((name) => this.get('nodes', Nodes, name))),
    ]);
    return { events, nodes: nodes.filter((node) => node !== undefined) };
  }

  leases(name: string): Promise<Lease[] | undefined> {
    return this.list("the operator's Lease", Leases, {
      namespace: undefined,
      fieldSelector: `metadata.name=${name}`,
    });
  }

  async #attempt<T>(what: string, read: () => Promise<T>): Promise<T | undefined> {
    try {
      return await read();
    } catch (error) {
      if (!(error instanceof ApiError || error instanceof TransportError)) throw error;
      this.#unseen.set(what, error instanceof ApiError && error.status === 403 ? 'forbidden' : error.message);
      return undefined;
    }
  }
}
