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
import { ConfigMaps, type KubeObject, Pods, type Stored } from '@muster/kube-client';
import { eventually } from '@muster/local-cluster';
import {
  type Application,
  coordinatorControls,
  runLogDirectory,
  type ServerRun,
  readServerRuns,
} from '@muster/uniffle-stand-in';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import {
  configMapOf,
  NAME,
  serverName,
  serviceOf,
  type ServiceOptions,
  ShuffleServices,
} from './manifests.fixture.ts';
import type { ShuffleTestEnv } from './env.fixture.ts';

const ignore = () => undefined;
const log = { debug: ignore, info: ignore, warn: ignore, error: ignore };
const isCoordinator = ({ metadata }: Stored<Pod>) => metadata.name.startsWith('rss-coordinator-');

/** One RemoteShuffleService in a namespace of its own, and what a test can see of it. */
export class TestService {
  readonly env: ShuffleTestEnv;
  readonly namespace: string;
  readonly name: string;
  readonly #pods: Informer<Stored<Pod>>;
  /** Every pod that has existed, as last seen, oldest first. */
  readonly #everSeen = new Map<string, Stored<Pod>>();

  /** For a RemoteShuffleService that the test creates itself. `start` creates one. */
  constructor(env: ShuffleTestEnv, namespace: string, name = NAME) {
    this.env = env;
    this.namespace = namespace;
    this.name = name;
    const source = {
      resource: Pods,
      labelSelector: '',
      trim: (pod: Stored<KubeObject>) => pod as Stored<Pod>,
    };
    this.#pods = new Informer({ client: env.client, source, namespace, clock: systemClock, log });
    this.#pods.subscribe((change) => {
      if (change.type === 'stored') this.#everSeen.set(change.object.metadata.uid, change.object);
    });
    void this.#pods.run(env.signal);
  }

  /** Resolves once every coordinator lists every shuffle server. */
  static async start(env: ShuffleTestEnv, name: string, options: ServiceOptions = {}): Promise<TestService> {
    const namespace = env.namespaceOf(name);
    await env.createNamespace(namespace);
    const service = new TestService(env, namespace);
    await env.client.create(ConfigMaps, configMapOf(namespace, options));
    await env.client.create(ShuffleServices, serviceOf(namespace, options));
    await service.waitUntilSettled();
    return service;
  }

  /** Like `eventually`, but a failure also shows the resource's status, its pods and the operator's log. */
  async until<T>(what: string, check: () => T | Promise<T>): Promise<T> {
    try {
      return await eventually(`${what}, in ${this.namespace}`, check, 180_000);
    } catch (error) {
      const details = [
        String(error),
        JSON.stringify((await this.read())?.status),
        await this.kubectl('get', 'pods', '--output=wide'),
        ...(await this.env.logsAbout(this.namespace)),
      ];
      throw new Error(details.join('\n'), { cause: error });
    }
  }

  kubectl(...args: string[]): Promise<string> {
    return this.env.node.kubectl([`--namespace=${this.namespace}`, ...args]);
  }

  read(): Promise<Stored<ShuffleService> | undefined> {
    return this.env.client.get(ShuffleServices, { namespace: this.namespace, name: this.name });
  }

  async patch(body: object): Promise<void> {
    const ref = { namespace: this.namespace, name: this.name };
    await this.env.client.patch(ShuffleServices, ref, { type: 'merge', body });
  }

  sync(shuffleServer: object): Promise<void> {
    return this.patch({ spec: { shuffleServer: { ...shuffleServer, sync: true } } });
  }

  get pods(): Stored<Pod>[] {
    return [...this.#pods.values()];
  }

  get coordinators(): Stored<Pod>[] {
    return this.pods.filter((pod) => isCoordinator(pod) && !pod.metadata.deletionTimestamp);
  }

  /** False once any coordinator's pod has been deleted. */
  get hasFirstCoordinators(): boolean {
    return [...this.#everSeen.values()].filter(isCoordinator).length === this.coordinators.length;
  }

  server(ordinal: number): Stored<Pod> {
    const pod = this.pods.find(({ metadata }) => metadata.name === serverName(ordinal, this.name));
    if (!pod) throw new Error(`There is no ${serverName(ordinal, this.name)}`);
    return pod;
  }

  /** Every pod that has had this server's name, oldest first. */
  history(ordinal: number): Stored<Pod>[] {
    return [...this.#everSeen.values()].filter(
      ({ metadata }) => metadata.name === serverName(ordinal, this.name),
    );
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
    return (await this.read())?.status?.drains?.find(({ pod }) => pod === serverName(ordinal, this.name));
  }

  async recordOf(ordinal: number): Promise<Drain | undefined> {
    const metadata = (await this.read())?.metadata;
    const parsed = shuffleRecord.parse(metadata?.annotations?.[RECORD_ANNOTATION], metadata?.uid ?? '');
    return parsed.kind === 'valid'
      ? parsed.record.drains.find(({ pod }) => pod === serverName(ordinal, this.name))
      : undefined;
  }

  async excludeFile(): Promise<string | undefined> {
    const ref = { namespace: this.namespace, name: `rss-coordinator-${this.name}` };
    return (await this.env.client.get(ConfigMaps, ref))?.data?.exclude_nodes;
  }

  /** For each stand-in coordinator, the addresses of the servers that it would give new work. */
  offers(): Promise<string[][]> {
    return Promise.all(
      this.coordinators.map(async (pod) => {
        const servers = await coordinatorControls(this.env.network, rpcAddress(pod)).assignment();
        return servers.map(({ ip }) => ip);
      }),
    );
  }

  /** Asks the coordinators for servers, as a Spark job does. With an ordinal it puts its data only there. */
  startApplication(id: string, ordinal?: number): Promise<Application> {
    return this.env.uniffle.startApplication({
      id,
      network: this.env.network,
      coordinators: this.coordinators.map(rpcAddress),
      on: ordinal === undefined ? undefined : addressOf(this.server(ordinal)),
    });
  }

  /** What the stand-in's servers have logged, independently of the operator. */
  get serverRuns(): ServerRun[] {
    return readServerRuns(runLogDirectory(this.env.node)).filter(
      ({ namespace }) => namespace === this.namespace,
    );
  }

  /** Waits until it is Ready, no server is excluded, and every coordinator lists every server. */
  async waitUntilSettled(): Promise<void> {
    await this.until('a Ready service whose coordinators list every server', async () => {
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
    const { body } = await this.env.network.request('GET', url);
    return (JSON.parse(body) as { data: { ip: string }[] }).data.map(({ ip }) => ip);
  }
}

export function addressOf({ metadata, status }: Pod): string {
  if (!status?.podIP) throw new Error(`${metadata?.name} has no address`);
  return status.podIP;
}

export const rpcAddress = (pod: Pod): string => `${addressOf(pod)}:19997`;
