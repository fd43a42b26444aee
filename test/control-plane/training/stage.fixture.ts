import { afterAll, beforeAll, expect, jest } from '@jest/globals';
import { connect, type Connection, defineResource, type KubeObject, Namespaces } from '@muster/kube-client';
import {
  type Cluster,
  eventually,
  installCrds,
  type Operator,
  type OperatorOptions,
  startControlPlane,
  startOperator,
} from '@muster/local-cluster';
import { frameworks, trainingRules } from '@muster/training-job-controller';
import type { ClusterRole, ClusterRoleBinding } from '@muster/kubernetes-api/rbac/v1';
import type { Job } from './jobs.fixture.ts';
import { FaultyProxy } from './proxy.fixture.ts';
import { Scenario } from './scenario.fixture.ts';

const RBAC = 'rbac.authorization.k8s.io';
const ClusterRoles = defineResource<ClusterRole>(`${RBAC}/v1`, 'ClusterRole', 'clusterroles', 'Cluster');
const ClusterRoleBindings = defineResource<ClusterRoleBinding>(
  `${RBAC}/v1`,
  'ClusterRoleBinding',
  'clusterrolebindings',
  'Cluster',
);
const AccessReviews = defineResource<KubeObject & { spec: object; status?: { allowed: boolean } }>(
  'authorization.k8s.io/v1',
  'SubjectAccessReview',
  'subjectaccessreviews',
  'Cluster',
);

const USER = 'training-operator';

export interface StageOptions {
  /** Ours by default. */
  readonly installCrds?: (cluster: Cluster) => Promise<void>;
  /** For garbage collection and quotas. Off by default, as it doubles the cost of a start. */
  readonly controllerManager?: boolean;
  /** Runs one operator for all namespaces. Without it each test starts its own. */
  readonly sharedOperator?: boolean;
}

/** A control plane for one file's tests. Its operators have only the role that we ship. */
export class Stage {
  cluster!: Cluster;
  client!: Connection;
  kubeconfig!: string;
  shared: Operator | undefined;
  readonly #operators: Operator[] = [];
  readonly #proxies: FaultyProxy[] = [];
  #namespaces = 0;

  constructor(options: StageOptions = {}) {
    jest.setTimeout(240_000);
    beforeAll(() => this.#open(options));
    afterAll(() => this.#close());
  }

  /** A new namespace for this job, which is not yet submitted. */
  async prepare(manifest: Job): Promise<Scenario> {
    const name = `test-${++this.#namespaces}`;
    await this.client.create(Namespaces, { metadata: { name } });
    return new Scenario(this.cluster, this.client, name, manifest);
  }

  async submit(manifest: Job): Promise<Scenario> {
    const scenario = await this.prepare(manifest);
    await scenario.submit();
    return scenario;
  }

  async start(options: OperatorOptions = {}, kubeconfig = this.kubeconfig): Promise<Operator> {
    const operator = await startOperator({ kubeconfig }, options);
    this.#operators.push(operator);
    return operator;
  }

  /** An operator for this scenario's namespace alone. */
  operate(
    { namespace }: Scenario,
    { proxy, args = [], ...options }: OperatorOptions & { proxy?: FaultyProxy } = {},
  ): Promise<Operator> {
    return this.start({ ...options, args: [`--namespace=${namespace}`, ...args] }, proxy?.kubeconfig);
  }

  async proxy(): Promise<FaultyProxy> {
    const proxy = await FaultyProxy.start(this.kubeconfig);
    this.#proxies.push(proxy);
    return proxy;
  }

  /** Ends every operator so far, and fails if the role refused one anything: a dropped event is only logged. */
  async retireOperators(): Promise<void> {
    const operators = this.#operators.splice(0);
    await Promise.all(operators.map((operator) => operator.kill()));
    const lines = operators.flatMap((operator) => operator.logs().split('\n'));
    const refused = new RegExp(`user \\W+${USER}\\W+ (cannot|is forbidden)|attempting to grant`, 'i');
    expect(lines.filter((line) => refused.test(line))).toEqual([]);
  }

  /** Asks the API server's own authorizer. */
  async allows(user: string, resourceAttributes: object): Promise<boolean | undefined> {
    return (await this.client.create(AccessReviews, { spec: { user, resourceAttributes } })).status?.allowed;
  }

  async #open({
    installCrds: install = installCrds,
    controllerManager = false,
    sharedOperator,
  }: StageOptions) {
    this.cluster = await startControlPlane({ controllerManager });
    this.client = connect({ kubeconfig: this.cluster.kubeconfig });
    this.kubeconfig = await this.cluster.kubeconfigFor(USER);
    const metadata = { name: USER };
    await this.client.create(ClusterRoles, { metadata, rules: trainingRules(frameworks) });
    await this.client.create(ClusterRoleBindings, {
      metadata,
      roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: USER },
      subjects: [{ apiGroup: RBAC, kind: 'User', name: USER }],
    });
    await install(this.cluster);
    await eventually(async () =>
      expect(await this.allows(USER, { verb: 'list', resource: 'pods' })).toBe(true),
    );
    if (sharedOperator) this.shared = await this.start();
  }

  async #close() {
    try {
      await this.retireOperators();
    } finally {
      for (const proxy of this.#proxies) proxy.close();
      this.client?.close();
      await this.cluster?.stop();
    }
  }
}
