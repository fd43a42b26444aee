import { type Drain, RECORD_ANNOTATION, shuffleRecord } from '@muster/crd-schema';
import { FakeKubelet, podStatus } from '@muster/fake-kubelet';
import { type KubeClient, Nodes, Pods, type Stored } from '@muster/kube-client';
import type { ContainerState, Pod } from '@muster/kubernetes-api/core/v1';
import { serverTemplate, service, Services } from './manifests.fixture.ts';

type Server = Stored<Pod>;

/** The shuffle server pods of one RemoteShuffleService, on a Node named after its namespace. No operator runs. */
export class ServerPods {
  readonly client: KubeClient;
  readonly namespace: string;
  readonly service: { readonly namespace: string; readonly name: string; readonly uid: string };
  #servers = 0;

  static async open({ client }: { client: KubeClient }, namespace: string): Promise<ServerPods> {
    await client.create(Nodes, { metadata: { name: namespace } });
    return new ServerPods(
      client,
      namespace,
      (await client.create(Services, service(namespace))).metadata.uid,
    );
  }

  constructor(client: KubeClient, namespace: string, uid: string) {
    this.client = client;
    this.namespace = namespace;
    this.service = { namespace, name: 'demo', uid };
  }

  async create(state?: ContainerState, phase?: string): Promise<Server> {
    const { metadata, spec } = serverTemplate(this.namespace);
    const name = `rss-shuffle-server-demo-${this.#servers++}`;
    await this.client.create(Pods, { metadata: { ...metadata, namespace: this.namespace, name }, spec });
    return this.run(name, state, phase);
  }

  /** Reports the pod as ready, whatever its container's state. */
  async run(name: string, state: ContainerState = { running: {} }, phase = 'Running'): Promise<Server> {
    const read = async () => {
      const pod = await this.client.get(Pods, { namespace: this.namespace, name });
      if (!pod) throw new Error(`There is no pod ${this.namespace}/${name}`);
      return pod;
    };
    const pod = await read();
    const conditions = [{ type: 'Ready', status: 'True' }];
    await new FakeKubelet(this.client).setStatus(pod, { ...podStatus(pod, phase, state), conditions });
    return read();
  }

  async record({ metadata }: Server, step: Drain['step']): Promise<void> {
    const drain = { pod: metadata.name, uid: metadata.uid, key: '', startedAt: 0, ids: [], toNewest: false };
    const drains = [{ ...drain, cause: 'Request' as const, step }];
    const annotations = {
      [RECORD_ANNOTATION]: shuffleRecord.format({ uid: this.service.uid, revision: 1, drains }),
    };
    await this.client.patch(Services, this.service, { type: 'merge', body: { metadata: { annotations } } });
  }

  async annotate({ metadata }: Server, annotations: Record<string, string>): Promise<void> {
    await this.client.patch(Pods, metadata, { type: 'merge', body: { metadata: { annotations } } });
  }

  async read({ metadata }: Server): Promise<Server | undefined> {
    return this.client.get(Pods, metadata);
  }

  /** The keys of the `muster/` annotations that the pod has now. */
  async musterAnnotations(pod: Server): Promise<string[]> {
    const annotations = (await this.read(pod))?.metadata.annotations ?? {};
    return Object.keys(annotations).filter((key) => key.startsWith('muster/'));
  }

  async isDeleted(pod: Server): Promise<boolean> {
    const now = await this.read(pod);
    return !now || now.metadata.deletionTimestamp !== undefined;
  }

  evict({ metadata: { namespace, name } }: Server, deleteOptions?: object, dryRun = false): Promise<unknown> {
    const Evictions = { apiVersion: 'v1', kind: 'Eviction', plural: 'pods', namespaced: true };
    const eviction = {
      apiVersion: 'policy/v1',
      kind: 'Eviction',
      metadata: { namespace, name },
      deleteOptions,
    };
    return this.client.create(Evictions, eviction, { subresource: 'eviction', dryRun });
  }
}
