import {
  ApiError,
  Events,
  type KubeClient,
  type KubeObject,
  Leases,
  type LogOptions,
  Nodes,
  Pods,
  type Resource,
  type Selection,
  type Stored,
  TransportError,
} from '@muster/kube-client';
import type { Lease } from '@muster/kubernetes-api/coordination/v1';
import type { Event, Node, Pod } from '@muster/kubernetes-api/core/v1';
import type { Unreadable } from '../evidence.ts';
import { suspectNodes } from './needs.ts';

/** More than the replicas of the largest job, so that one request is always enough. */
const MAX_PODS = 25_000;
const MAX_EVENTS = 5000;
/** The kubelet answers with this and the status 200 if the container's log has been removed. */
const NO_LOG = /^(unable to retrieve container logs for|failed to try resolving symlinks in path) /;

/**
 * Reads objects in one namespace, and lists the reads that fail instead of throwing. The number of requests that a
 * method makes is bounded, whatever the workload's size.
 */
export class BestEffortReader {
  readonly #client: KubeClient;
  readonly #namespace: string | undefined;
  readonly #unreadable = new Map<string, string>();
  readonly #unreadableLogs = new Map<string, string>();

  /** `unreadable` is what has failed before this reader began. */
  constructor(client: KubeClient, namespace: string | undefined, unreadable: readonly Unreadable[] = []) {
    for (const { what, why } of unreadable) this.#unreadable.set(what, why);
    this.#client = client;
    this.#namespace = namespace;
  }

  get unreadable(): Unreadable[] {
    // Logs tend to fail together and for one reason, so they are one entry.
    const logs = [...this.#unreadableLogs].sort(([a], [b]) => a.localeCompare(b));
    const whose = (pod: string) =>
      logs.length === 1 ? `the log of ${pod}` : `the logs of ${logs.length} pods`;
    return [...this.#unreadable, ...logs.slice(0, 1).map(([pod, why]) => [whose(pod), why] as const)]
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
        if (items.length >= pageSize)
          this.#unreadable.set(`all ${what}`, `only the first ${pageSize} were read`);
        return [...items];
      }
      return [];
    });
  }

  /**
   * Whether a kind is installed. Ask this before reading an optional kind: the API server checks RBAC first, so a
   * kind that is not installed would be reported as forbidden.
   */
  async serves(resource: Resource): Promise<boolean> {
    return (
      (await this.#attempt(`the API ${resource.apiVersion}`, () => this.#client.serves(resource))) ?? false
    );
  }

  pods(labelSelector: string): Promise<Stored<Pod>[] | undefined> {
    return this.list('pods', Pods, { labelSelector }, MAX_PODS);
  }

  async warnings(...involved: `${'uid' | 'kind' | 'name'}=${string}`[]): Promise<Event[]> {
    const fieldSelector = ['type=Warning', ...involved.map((each) => `involvedObject.${each}`)].join();
    return (await this.list('events', Events, { fieldSelector }, MAX_EVENTS)) ?? [];
  }

  /**
   * Reads warnings and Nodes for the pods that are not ready. That covers a lost node, since its pods are marked not
   * ready.
   */
  async podWarningsAndNodes(pods: readonly Pod[] = []): Promise<{ events: Event[]; nodes: Node[] }> {
    const names = suspectNodes(pods);
    const [events, nodes] = await Promise.all([
      names.length > 0 ? this.warnings('kind=Pod') : [],
      Promise.all(names.map((name) => this.get('nodes', Nodes, name))),
    ]);
    return { events, nodes: nodes.filter((node) => node !== undefined) };
  }

  leases(name: string): Promise<Lease[] | undefined> {
    return this.list("the operator's Lease", Leases, {
      namespace: undefined,
      fieldSelector: `metadata.name=${name}`,
    });
  }

  /** Reads no more than `limitBytes`, even from a server that sends more. `isCut` says that the limit was reached. */
  log(
    pod: string,
    options: LogOptions & { readonly limitBytes: number },
  ): Promise<{ text: string; isCut: boolean } | undefined> {
    const read = async () => {
      const chunks: Uint8Array[] = [];
      let bytes = 0;
      for await (const chunk of this.#client.logs({ namespace: this.#namespace, name: pod }, options)) {
        chunks.push(chunk);
        bytes += chunk.length;
        if (bytes >= options.limitBytes) break;
      }
      const text = Buffer.concat(chunks).toString('utf8', 0, options.limitBytes);
      if (!NO_LOG.test(text)) return { text, isCut: bytes >= options.limitBytes };
      this.#unreadableLogs.set(pod, 'the node no longer has it');
      return undefined;
    };
    return this.#attempt(pod, read, this.#unreadableLogs);
  }

  async #attempt<T>(
    what: string,
    read: () => Promise<T>,
    failures = this.#unreadable,
  ): Promise<T | undefined> {
    try {
      return await read();
    } catch (error) {
      if (!(error instanceof ApiError || error instanceof TransportError)) throw error;
      failures.set(what, describeFailure(error));
      return undefined;
    }
  }
}

/** A read is aborted only by its deadline. */
export function describeFailure(error: ApiError | TransportError): string {
  if (error instanceof ApiError) return error.status === 403 ? 'forbidden' : error.message;
  return error.code === 'ABORT_ERR' ? 'no answer in time' : error.message;
}
