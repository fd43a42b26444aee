import {
  ConfigMaps,
  connect,
  type Connection,
  HorizontalPodAutoscalers,
  Namespaces,
  Pods,
  PriorityClasses,
  type Resource,
  RoleBindings,
  Roles,
  ServiceAccounts,
  Services,
} from '@muster/kube-client';
import {
  type Cluster,
  eventually,
  installCrds,
  type Operator,
  startControlPlane,
  startOperator,
  startUpstreamOperator,
} from '@muster/local-cluster';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import { normalize } from '../compare/normalize.fixture.ts';
import { PluginPodGroups, POD_GROUP_CRDS, VolcanoPodGroups } from '../compare/pod-groups.fixture.ts';
import { activityFromMetrics, type Compared, jobsOf, Side } from '../compare/side.fixture.ts';
import { podView } from '../compare/view.fixture.ts';
import { KINDS, upstreamCrdFiles } from './jobs.fixture.ts';
import { PRIORITIES } from './templates.fixture.ts';

/** How both operators are started. */
export interface OperatorConfig {
  readonly title: string;
  readonly jobsPerKind: number;
  readonly withExamples?: boolean;
  readonly args: readonly string[];
  readonly env?: NodeJS.ProcessEnv;
  readonly podGroups?: Resource;
  /** Flags that only Muster gets, to make a difference that the test must find. */
  readonly injected?: readonly string[];
}

export const OPERATOR_CONFIGS: readonly OperatorConfig[] = [
  { title: 'with default flags', jobsPerKind: 40, withExamples: true, args: [] },
  {
    title: 'under Volcano',
    jobsPerKind: 8,
    args: ['--gang-scheduler-name=volcano'],
    podGroups: VolcanoPodGroups,
  },
  {
    title: 'under scheduler-plugins, with other images and a cluster domain',
    jobsPerKind: 8,
    args: [
      '--gang-scheduler-name=coscheduler',
      '--pytorch-init-container-image=example.com/wait:1',
      '--mpi-kubectl-delivery-image=example.com/kubectl:1',
    ],
    env: { CUSTOM_CLUSTER_DOMAIN: 'cluster.example' },
    podGroups: PluginPodGroups,
  },
];

const UNTHROTTLED_AND_QUIET = [
  '--kube-api-qps=100000',
  '--kube-api-burst=100000',
  '--controller-threads=4',
  '--zap-log-level=error',
];

const COMPARED: Compared = {
  kinds: KINDS,
  children: [Pods, Services, ConfigMaps, ServiceAccounts, Roles, RoleBindings, HorizontalPodAutoscalers],
  hasGarbageCollector: false,
  keyOf: ({ kind }, { metadata }) => `${kind}/${metadata.name}`,
  viewOf: (resource, child, aliases) =>
    resource === Pods ? podView(normalize(child as Pod, aliases)) : normalize(child, aliases),
};

/** One control plane for both operators, with Kubeflow's CRDs if the corpus has them, and otherwise ours. */
export class TestEnv {
  readonly #binary: string;
  #cluster!: Cluster;
  #client!: Connection;
  #rounds = 0;

  constructor(binary: string) {
    this.#binary = binary;
  }

  async open(): Promise<void> {
    this.#cluster = await startControlPlane({ controllerManager: false });
    this.#client = connect({ kubeconfig: this.#cluster.kubeconfig, maxInFlight: 16, timeoutMs: 120_000 });
    if (upstreamCrdFiles.length === 0) await installCrds(this.#cluster);
    // They are too large for the annotation that `kubectl apply` keeps.
    else await this.#cluster.kubectl(['create', '--validate=false', `--filename=${upstreamCrdFiles.join()}`]);
    await installCrds(this.#cluster, POD_GROUP_CRDS);
    for (const kind of KINDS)
      await eventually(`the API server to serve ${kind.plural}`, async () => {
        if (!(await this.#client.serves(jobsOf(kind)))) throw new Error('Discovery does not list them');
      });
    for (const [name, value] of Object.entries(PRIORITIES))
      await this.#client.create(PriorityClasses, { metadata: { name }, value });
  }

  /** Runs both operators for as long as `use` takes, each confined to a new namespace. */
  async withOperators<T>(
    { args, env, podGroups, injected = [] }: OperatorConfig,
    use: (ours: Side, theirs: Side) => Promise<T>,
  ): Promise<T> {
    const round = ++this.#rounds;
    const operators: Operator[] = [];
    const watches = new AbortController();
    const side = async (name: string, start: (args: string[]) => Promise<Operator>) => {
      const namespace = `side-${name}-${round}`;
      await this.#client.create(Namespaces, { metadata: { name: namespace } });
      const operator = await start([`--namespace=${namespace}`, ...args]);
      operators.push(operator);
      const started = new Side({
        client: this.#client,
        namespace,
        compared: COMPARED,
        podGroups,
        activity: () => activityFromMetrics(operator),
      });
      await started.follow(watches.signal);
      return started;
    };
    try {
      const theirs = await side('theirs', (all) =>
        startUpstreamOperator(this.#cluster, {
          binary: this.#binary,
          args: [...all, ...UNTHROTTLED_AND_QUIET],
          env,
        }),
      );
      return await use(
        await side('ours', (all) => startOperator(this.#cluster, { args: [...all, ...injected], env })),
        theirs,
      );
    } finally {
      watches.abort();
      await Promise.all(operators.map((operator) => operator.kill()));
    }
  }

  async close(): Promise<void> {
    this.#client?.close();
    await this.#cluster?.stop();
  }
}
