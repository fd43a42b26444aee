import { expect } from '@jest/globals';
import { Informer, systemClock } from '@muster/controller-runtime';
import {
  type Drain,
  type DrainStatus,
  RECORD_ANNOTATION,
  type ShuffleService,
  shuffleRecord,
  shuffleServiceOf,
} from '@muster/crd-schema';
import { ConfigMaps, type KubeObject, Namespaces, Pods, type Stored } from '@muster/kube-client';
import { eventually } from '@muster/local-cluster';
import {
  type Application,
  coordinatorControls,
  evidenceDirectory,
  type Life,
  networkOf,
  readEvidence,
} from '@muster/uniffle-stand-in';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import {
  configMapOf,
  NAME,
  serverName,
  serviceOf,
  type Shape,
  ShuffleServices,
} from './manifests.fixture.ts';
import type { Stage } from './stage.fixture.ts';

const ignore = () => undefined;
const log = { debug: ignore, info: ignore, warn: ignore, error: ignore };

/** One shuffle service in a namespace of its own, and what a test can see of it. */
export class Service {
  readonly stage: Stage;
  readonly namespace: string;
  readonly #pods: Informer<Stored<Pod>>;
  /** Every pod that has ever been, as last seen, oldest first. */
  readonly #everSeen = new Map<string, Stored<Pod>>();

  private constructor(stage: Stage, namespace: string) {
    this.stage = stage;
    this.namespace = namespace;
    const source = {
      resource: Pods,
      labelSelector: '',
      trim: (pod: Stored<KubeObject>) => pod as Stored<Pod>,
    };
    this.#pods = new Informer({ client: stage.client, source, namespace, clock: systemClock, log });
    this.#pods.subscribe((change) => {
      if (change.type === 'stored') this.#everSeen.set(change.object.metadata.uid, change.object);
    });
    void this.#pods.run(stage.signal);
  }

  /** Resolves once every coordinator offers every server. */
  static async start(stage: Stage, namespace: string, shape: Shape = {}): Promise<Service> {
    await stage.client.create(Namespaces, { metadata: { name: namespace } });
    const service = new Service(stage, namespace);
    await stage.client.create(ConfigMaps, configMapOf(namespace, shape));
    await stage.client.create(ShuffleServices, serviceOf(namespace, shape));
    await service.settles();
    return service;
  }

  /** Like `eventually`, but a failure says what the service was doing. */
  async until<T>(check: () => T | Promise<T>): Promise<T> {
    try {
      return await eventually(check, 180_000);
    } catch (error) {
      const story = [
        String(error),
        JSON.stringify((await this.read())?.status),
        await this.kubectl('get', 'pods', '--output=wide'),
        ...this.stage.logsAbout(this.namespace),
      ];
      throw new Error(story.join('\n'), { cause: error });
    }
  }

  kubectl(...args: string[]): Promise<string> {
    return this.stage.node.kubectl([`--namespace=${this.namespace}`, ...args]);
  }

  read(): Promise<Stored<ShuffleService> | undefined> {
    return this.stage.client.get(ShuffleServices, { namespace: this.namespace, name: NAME });
  }

  async patch(body: object): Promise<void> {
    const ref = { namespace: this.namespace, name: NAME };
    await this.stage.client.patch(ShuffleServices, ref, { type: 'merge', body });
  }

  sync(shuffleServer: object): Promise<void> {
    return this.patch({ spec: { shuffleServer: { ...shuffleServer, sync: true } } });
  }

  get pods(): Stored<Pod>[] {
    return [...this.#pods.values()];
  }

  get coordinators(): Stored<Pod>[] {
    return this.pods.filter((pod) => !shuffleServiceOf(pod) && !pod.metadata.deletionTimestamp);
  }

  server(ordinal: number): Stored<Pod> {
    const pod = this.pods.find(({ metadata }) => metadata.name === serverName(ordinal));
    if (!pod) throw new Error(`There is no ${serverName(ordinal)}`);
    return pod;
  }

  /** Every pod that has had this server's name, oldest first. */
  history(ordinal: number): Stored<Pod>[] {
    return [...this.#everSeen.values()].filter(({ metadata }) => metadata.name === serverName(ordinal));
  }

  /** For each ordinal, the image of each pod that it has had. */
  get images(): (string | undefined)[][] {
    const names = new Set(
      [...this.#everSeen.values()].filter(shuffleServiceOf).map(({ metadata }) => metadata.name),
    );
    return [...names].map((_, ordinal) =>
      this.history(ordinal).map(({ spec }) => spec?.containers[0]?.image),
    );
  }

  async drainOf(ordinal: number): Promise<DrainStatus | undefined> {
    return (await this.read())?.status?.drains?.find(({ pod }) => pod === serverName(ordinal));
  }

  async recordOf(ordinal: number): Promise<Drain | undefined> {
    const metadata = (await this.read())?.metadata;
    const parsed = shuffleRecord.parse(metadata?.annotations?.[RECORD_ANNOTATION], metadata?.uid ?? '');
    return parsed.kind === 'valid'
      ? parsed.record.drains.find(({ pod }) => pod === serverName(ordinal))
      : undefined;
  }

  async excludeFile(): Promise<string | undefined> {
    const ref = { namespace: this.namespace, name: `rss-coordinator-${NAME}` };
    return (await this.stage.client.get(ConfigMaps, ref))?.data?.exclude_nodes;
  }

  /** For each stand-in coordinator, the addresses of the servers that it would give new work. */
  offers(): Promise<string[][]> {
    return Promise.all(
      this.coordinators.map(async (pod) => {
        const servers = await coordinatorControls(networkOf(this.stage.node), rpcAddress(pod)).assignment();
        return servers.map(({ ip }) => ip);
      }),
    );
  }

  /** Asks the coordinators for servers, as a Spark job does. With an ordinal it puts its data only there. */
  startApplication(id: string, ordinal?: number): Promise<Application> {
    return this.stage.uniffle.startApplication({
      id,
      network: networkOf(this.stage.node),
      coordinators: this.coordinators.map(rpcAddress),
      on: ordinal === undefined ? undefined : addressOf(this.server(ordinal)),
    });
  }

  /** What the stand-in's servers wrote down, independently of the operator. */
  get evidence(): Life[] {
    return readEvidence(evidenceDirectory(this.stage.node)).filter(
      ({ namespace }) => namespace === this.namespace,
    );
  }

  /** Waits until it is Ready, nobody is excluded, and every coordinator lists every server. */
  async settles(): Promise<void> {
    await this.until(async () => {
      const { metadata, spec, status } = (await this.read()) ?? {};
      expect(status).toMatchObject({ phase: 'Running', observedGeneration: metadata?.generation });
      expect(status?.conditions).toContainEqual(expect.objectContaining({ type: 'Ready', status: 'True' }));
      expect(spec?.shuffleServer.sync).toBe(false);
      expect(await this.excludeFile()).toBe('');

      const servers = this.pods.filter(shuffleServiceOf).map(addressOf);
      expect(servers).toHaveLength(spec?.shuffleServer.replicas ?? NaN);
      expect(this.coordinators).toHaveLength(spec?.coordinator.count ?? NaN);
      for (const coordinator of this.coordinators)
        expect(await this.#listedBy(coordinator)).toEqual(expect.arrayContaining(servers));
    });
  }

  async #listedBy(coordinator: Pod): Promise<string[]> {
    const url = `http://${addressOf(coordinator)}:19996/api/server/nodes`;
    const { body } = await networkOf(this.stage.node).request('GET', url);
    return (JSON.parse(body) as { data: { ip: string }[] }).data.map(({ ip }) => ip);
  }
}

export function addressOf({ metadata, status }: Pod): string {
  if (!status?.podIP) throw new Error(`${metadata?.name} has no address`);
  return status.podIP;
}

export const rpcAddress = (pod: Pod): string => `${addressOf(pod)}:19997`;
