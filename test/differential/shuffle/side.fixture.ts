import { setTimeout as sleep } from 'node:timers/promises';
import type { ShuffleService } from '@muster/crd-schema';
import { ConfigMaps, connect, type Connection, Namespaces } from '@muster/kube-client';
import { type Cluster, installCrds, startControlPlane } from '@muster/local-cluster';
import type { Case, Spec } from './cases.fixture.ts';
import { NODE_PORT_RANGE } from './generate.fixture.ts';
import { ShuffleServices } from './snapshot.fixture.ts';
import { SHARD_LABEL, SHARDS } from './uniffle.fixture.ts';

interface Controller {
  readonly exited: Promise<unknown>;
  logs(): string;
  kill(): Promise<unknown>;
}

/** A wait gives up only when the list of outstanding items has not become shorter for this long. */
const NO_PROGRESS_LIMIT_MS = 120_000;

/** Polls until nothing is outstanding. Resolves to an empty list, or to the last list if it gives up. */
export async function waitUntilNone(outstanding: () => Promise<string[]>): Promise<string[]> {
  for (let fewest = Infinity, since = 0; ; await sleep(3000)) {
    const left = await outstanding();
    if (left.length < fewest) [fewest, since] = [left.length, Date.now()];
    if (left.length === 0 || Date.now() - since > NO_PROGRESS_LIMIT_MS) return left;
  }
}

const withSync = (spec: Spec, sync: boolean) => ({ ...spec, shuffleServer: { ...spec.shuffleServer, sync } });

/** A control plane for one of the operators. Uniffle's watches every namespace, so the two cannot share one. */
export class Side {
  readonly cluster: Cluster;
  readonly client: Connection;
  #controller: Controller | undefined;
  #hasCrashed = false;

  private constructor(cluster: Cluster) {
    this.cluster = cluster;
    // The timeout is long because the API server answers these lists only after the operator's burst of writes.
    this.client = connect({ kubeconfig: cluster.kubeconfig, timeoutMs: 300_000 });
  }

  /** Without `crds`, it has Muster's. */
  static async open(crds?: string): Promise<Side> {
    const apiServerArgs = [`--service-node-port-range=${NODE_PORT_RANGE}`];
    const cluster = await startControlPlane({ controllerManager: false, apiServerArgs });
    // Uniffle's CRD is too large for a client-side apply.
    await installCrds(cluster, crds, { serverSide: true });
    return new Side(cluster);
  }

  /** Stops the controller that runs, and starts another. */
  async switchController(start: (cluster: Cluster) => Promise<Controller>): Promise<void> {
    await this.#stopController();
    const controller = (this.#controller = await start(this.cluster));
    void controller.exited.then(() => (this.#hasCrashed ||= this.#controller === controller));
  }

  async close(): Promise<void> {
    await this.#stopController();
    this.client.close();
    await this.cluster.stop();
  }

  async submit(cases: readonly Case[]): Promise<void> {
    const { apiVersion, kind } = ShuffleServices;
    for (const [index, { id: namespace, name, spec, files: data }] of cases.entries()) {
      await this.client.create(Namespaces, { metadata: { name: namespace } });
      await this.client.create(ConfigMaps, { metadata: { namespace, name: spec.configMapName }, data });
      // Either operator's webhook adds the finalizer, and turns `sync` off.
      const metadata = {
        namespace,
        name,
        labels: { [SHARD_LABEL]: `${index % SHARDS}` },
        finalizers: ['WaitingShuffleServer'],
      };
      const admitted = spec.shuffleServer.sync ? withSync(spec, false) : spec;
      await this.client.create(ShuffleServices, {
        apiVersion,
        kind,
        metadata,
        spec: admitted,
      } as ShuffleService);
    }
    await this.#until(({ status }) => status?.phase === 'Running');
  }

  async edit(cases: readonly Case[]): Promise<void> {
    for (const { id: namespace, name, spec, edit = spec } of cases) {
      const body = [{ op: 'replace', path: '/spec', value: withSync(edit, true) }];
      await this.client.patch(ShuffleServices, { namespace, name }, { type: 'json', body });
    }
    await this.#until(({ spec }) => !spec?.shuffleServer.sync);
  }

  async #until(isThere: (service: ShuffleService) => boolean): Promise<void> {
    const late = await waitUntilNone(async () => {
      if (this.#hasCrashed)
        throw new Error(`The controller ended:\n${this.#controller?.logs().slice(-4000)}`);
      return (await this.client.list(ShuffleServices, {}))
        .filter((each) => !isThere(each))
        .map(({ metadata, status }) => `${metadata.namespace}: ${status?.phase} ${status?.reason ?? ''}`);
    });
    if (late.length > 0)
      throw new Error(
        `Gave up waiting for the controller to reconcile these:\n${late.join('\n')}\n${this.#controller?.logs().slice(-4000)}`,
      );
  }

  async #stopController(): Promise<void> {
    const running = this.#controller;
    this.#controller = undefined;
    await running?.kill();
  }
}
