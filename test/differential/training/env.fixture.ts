import {
  connect,
  type Connection,
  defineResource,
  Namespaces,
  PriorityClasses,
  type Resource,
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
import { KINDS, upstreamCrdFiles } from './jobs.fixture.ts';
import { jobsOf, Side } from './side.fixture.ts';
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
    podGroups: defineResource('scheduling.volcano.sh/v1beta1', 'PodGroup', 'podgroups'),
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
    podGroups: defineResource('scheduling.x-k8s.io/v1alpha1', 'PodGroup', 'podgroups'),
  },
];

const UNTHROTTLED_AND_QUIET = [
  '--kube-api-qps=100000',
  '--kube-api-burst=100000',
  '--controller-threads=4',
  '--zap-log-level=error',
];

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
    const podGroups = OPERATOR_CONFIGS.flatMap((config) => config.podGroups ?? []);
    await installCrds(this.#cluster, podGroups.map(schemalessCrd).join('\n---\n'));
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
      const started = new Side(this.#client, namespace, operator, podGroups);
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

/** It prunes nothing, so every field that an operator writes is compared. */
function schemalessCrd({ apiVersion, kind, plural }: Resource): string {
  const [group, name] = apiVersion.split('/');
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  return JSON.stringify({
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}`, annotations: { 'api-approved.kubernetes.io': 'unapproved' } },
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind, plural },
      versions: [{ name, served: true, storage: true, subresources: { status: {} }, schema }],
    },
  });
}
