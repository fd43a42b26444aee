import { crdsYaml } from '@muster/crd-schema';
import { connect, type Connection, Namespaces, PriorityClasses, type Resource } from '@muster/kube-client';
import {
  type Cluster,
  installCrds,
  mpiOperatorCrd,
  startControllerManager,
  startControlPlane,
  startOperator,
} from '@muster/local-cluster';
import { POD_GROUP_CRDS } from '../compare/pod-groups.fixture.ts';
import { activityFromMetrics, Side } from '../compare/side.fixture.ts';
import { PRIORITIES } from '../training/templates.fixture.ts';
import { KIND } from './jobs.fixture.ts';
import { type RunningOperator, startUpstream } from './upstream.fixture.ts';
import { COMPARED } from './views.fixture.ts';

/** How both operators are started. */
export interface OperatorConfig {
  readonly args: readonly string[];
  readonly podGroups?: Resource;
  /** Flags that only Muster gets, to make a difference that the test must find. */
  readonly injected?: readonly string[];
}

/** One control plane for both operators, with mpi-operator's CRD if its source is given, and otherwise ours. */
export class TestEnv {
  readonly #binary: string;
  readonly #source: string | undefined;
  #cluster!: Cluster;
  #client!: Connection;
  #controllers: { stop(): Promise<void> } | undefined;
  #rounds = 0;

  constructor(binary: string, source: string | undefined) {
    this.#binary = binary;
    this.#source = source;
  }

  async open(): Promise<void> {
    this.#cluster = await startControlPlane({ controllerManager: false, saveCpu: true });
    this.#client = connect({ kubeconfig: this.#cluster.kubeconfig, maxInFlight: 16, timeoutMs: 120_000 });
    const crd = this.#source ? mpiOperatorCrd(this.#source) : crdsYaml([KIND]);
    await installCrds(this.#cluster, crd, { serverSide: true });
    await installCrds(this.#cluster, POD_GROUP_CRDS);
    this.#controllers = await startControllerManager(this.#cluster, [
      'job',
      'garbagecollector',
      'ttl-after-finished',
    ]);
    for (const [name, value] of Object.entries(PRIORITIES))
      await this.#client.create(PriorityClasses, { metadata: { name }, value });
  }

  /** Runs both operators for as long as `use` takes, each confined to a new namespace. */
  async withOperators<T>(
    { args, podGroups, injected = [] }: OperatorConfig,
    use: (ours: Side, theirs: Side) => Promise<T>,
  ): Promise<T> {
    const round = ++this.#rounds;
    const operators: RunningOperator[] = [];
    const watches = new AbortController();
    const side = async (
      name: string,
      start: (namespace: string, args: string[]) => Promise<RunningOperator>,
    ) => {
      const namespace = `side-${name}-${round}`;
      await this.#client.create(Namespaces, { metadata: { name: namespace } });
      const operator = await start(namespace, [`--namespace=${namespace}`, ...args]);
      operators.push(operator);
      const { activity } = operator;
      const started = new Side({ client: this.#client, namespace, compared: COMPARED, podGroups, activity });
      await started.follow(watches.signal);
      return started;
    };
    try {
      const theirs = await side('theirs', (namespace, all) =>
        startUpstream(this.#cluster, this.#client, { binary: this.#binary, namespace, args: all }),
      );
      const ours = await side('ours', async (_, all) => {
        // Without a version, Muster would leave every MPIJob to the mpi-operator that holds a Lease beside it.
        const operator = await startOperator(this.#cluster, {
          args: ['--mpi-job-version=v2beta1', ...all, ...injected],
        });
        return { kill: operator.kill, activity: () => activityFromMetrics(operator) };
      });
      return await use(ours, theirs);
    } finally {
      watches.abort();
      await Promise.all(operators.map((operator) => operator.kill()));
    }
  }

  async close(): Promise<void> {
    this.#client?.close();
    await this.#controllers?.stop();
    await this.#cluster?.stop();
  }
}
