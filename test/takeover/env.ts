import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from '@jest/globals';
import { installChart } from '@muster/chart';
import { connect, type Connection, defineResource, Pods, type Stored } from '@muster/kube-client';
import { appCommand, Audit, eventually, type NodeCluster, run, startNode } from '@muster/local-cluster';
import type { PodComparison, SwitchReport } from '@muster/takeover';
import { standIn } from '@muster/uniffle-stand-in';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import type { Upstream } from './upstream.ts';
import { EVERY_KIND, NAMESPACE, UNIFFLE_IMAGE } from './workloads.ts';

/** The plugin acts as this user, so that the audit log tells its writes from the test's. */
export const USER = 'takes-over';
const WAIT_LIMIT_MS = 180_000;

/** The chart's values that a switch changes, by their paths. */
type Pausing = NonNullable<SwitchReport['helmValues']>;

/** A full node on which the Go operators run as pods, and Muster's chart is installed paused. */
export class TestEnv {
  readonly audit = new Audit();
  readonly upstreams: readonly Upstream[];
  node!: NodeCluster;
  /** The folder for `jobOf`, as containers see it. */
  signalFolder = '';
  #client: Connection | undefined;
  #kubeconfig = '';
  #pausing: Pausing = {};

  readonly #mpiValues: object;

  /** `mpiValues` are more of the chart's values under `trainingOperator`, for a cluster with mpi-operator. */
  constructor(upstreams: readonly Upstream[], mpiValues: object = {}) {
    this.#mpiValues = mpiValues;
    this.upstreams = upstreams;
  }

  has(group: Upstream['group']): boolean {
    return this.upstreams.some((each) => each.group === group);
  }

  async start(pausing: Pausing = { paused: true }): Promise<void> {
    const node = (this.node = await startNode({ apiServerArgs: this.audit.apiServerArgs }));
    this.#client = connect({ kubeconfig: node.kubeconfig });
    this.#kubeconfig = await node.kubeconfigFor(USER, ['system:masters']);
    this.signalFolder = await node.share(join(node.directory, 'signals'), { writable: true });
    await node.kubectl(['create', 'namespace', NAMESPACE]);
    const installAll = async () => {
      // In order, because Kubeflow's overlay of mpi-operator goes into the namespace that training-operator's creates.
      for (const upstream of this.upstreams) await upstream.install(node);
    };
    await Promise.all([installAll(), standIn().provideImages(node, [UNIFFLE_IMAGE]), this.#provideMuster()]);
    await Promise.all([this.helm(pausing), ...this.upstreams.map((each) => this.#untilReady(each))]);
  }

  async #provideMuster(): Promise<void> {
    for (const app of ['training-operator', 'rss-operator', 'webhook-server']) {
      const [runtime, bundle = ''] = appCommand(app);
      await this.node.provideCustomImage([`localhost/muster/${app}:bundle`], {
        files: { '/main.mjs': readFileSync(bundle) },
        librariesOf: [runtime],
        user: 65532,
        entrypoint: [await this.node.share(runtime), '/main.mjs'],
      });
    }
  }

  #untilReady({ namespace, deployments }: Upstream): Promise<void> {
    return this.eventually(`the Go operator in ${namespace} to be ready`, async () => {
      const pods = (await this.pods(namespace)).filter(({ metadata }) =>
        deployments.some((name) => metadata.name.startsWith(name)),
      );
      // training-operator writes its certificate to a Secret that it mounts. A kubelet updates the volume at once only
      // if the pod changes, so this annotation changes every two seconds.
      const body = { metadata: { annotations: { touched: String(Math.floor(Date.now() / 2000)) } } };
      for (const { metadata } of pods) await this.#client?.patch(Pods, metadata, { type: 'merge', body });
      expect(pods.map(({ status }) => status?.containerStatuses?.[0]?.ready)).toEqual(
        deployments.map(() => true),
      );
    });
  }

  async stop(): Promise<void> {
    this.#client?.close();
    await this.node?.stop();
    this.audit.remove();
  }

  /** Installs or upgrades the chart. As with `--reuse-values`, a value that is not given stays as it was. */
  async helm(changes: Pausing): Promise<void> {
    const pausing = { ...this.#pausing, ...changes };
    const mpi = {
      mpiJobVersion: 'v2beta1',
      mpiPaused: pausing['trainingOperator.mpiPaused'],
      kinds: EVERY_KIND,
      ...this.#mpiValues,
    };
    const values = {
      paused: pausing.paused,
      image: { registry: 'localhost/muster', tag: 'bundle' },
      trainingOperator: {
        enabled: this.has('training') || this.has('mpi'),
        replicas: 1,
        ...(this.has('mpi') && mpi),
      },
      rssOperator: { enabled: this.has('shuffle'), replicas: 1 },
      webhookServer: { replicas: 1 },
    };
    await installChart(this.node, { values, args: ['--disable-openapi-validation'] });
    this.#pausing = pausing;
  }

  /** Runs the built plugin, and rejects unless it exits with 0. */
  async takeover(...args: string[]): Promise<SwitchReport & { outcome?: PodComparison }> {
    const command = ['takeover', `--kubeconfig=${this.#kubeconfig}`, '--output=json', '--timeout=3m'];
    try {
      return JSON.parse(await run([...appCommand('kubectl-muster'), ...command, ...args])) as SwitchReport;
    } catch (error) {
      throw await this.#withClusterState(error);
    }
  }

  kubectl(...args: string[]): Promise<string> {
    return this.node.kubectl([`--namespace=${NAMESPACE}`, ...args]);
  }

  /** One field of an object, in kubectl's JSONPath. */
  field(object: string, path: string): Promise<string> {
    return this.kubectl('get', object, `--output=jsonpath={${path}}`);
  }

  /** Tries again while a webhook that has just started does not answer. */
  async submit(...items: object[]): Promise<void> {
    for (const item of items) {
      const { apiVersion, kind } = item as { apiVersion: string; kind: string };
      const resource = defineResource(apiVersion, kind, `${kind.toLowerCase()}s`);
      await this.eventually(`the API server to accept a ${kind}`, async () =>
        this.#client?.create(resource, item),
      );
    }
  }

  letSucceed(job: string): void {
    writeFileSync(join(this.node.directory, 'signals', job), '');
  }

  async pods(namespace = NAMESPACE): Promise<Stored<Pod>[]> {
    return (await this.#client?.list(Pods, { namespace })) ?? [];
  }

  /** Waits until the operator's writes to the workloads, apart from events, are exactly those of the dry run. */
  async expectPredictedWrites(
    dryRun: SwitchReport,
    written: ReturnType<Audit['mark']>,
    isOperator: (user: string) => boolean,
    limitMs: number,
  ): Promise<void> {
    const predicted = dryRun.workloads
      .flatMap(({ writes }) => writes)
      .map(({ verb, kind, name }) => `${verb} ${kind.toLowerCase()}s ${name}`);
    await this.eventually(
      'the predicted writes',
      async () => {
        const made = written()
          .filter(({ user, namespace }) => isOperator(user) && namespace === NAMESPACE)
          .filter(({ resource }) => resource !== 'events')
          .map(({ verb, resource, name }) => `${verb} ${resource} ${name}`);
        expect([...new Set(made)].sort()).toEqual([...new Set(predicted)].sort());
      },
      limitMs,
    );
  }

  /** A failure also shows the cluster's pods and warnings. */
  async eventually(what: string, check: () => Promise<unknown>, limitMs = WAIT_LIMIT_MS): Promise<void> {
    try {
      await eventually(what, check, limitMs);
    } catch (error) {
      throw await this.#withClusterState(error);
    }
  }

  async #withClusterState(cause: unknown): Promise<Error> {
    const pods = await this.node.kubectl(['get', 'pods', '--all-namespaces']);
    const events = await this.node.kubectl(['events', '--all-namespaces', '--types=Warning']);
    return new Error([String(cause), pods, events].join('\n'), { cause });
  }
}
