import { beforeAll, expect } from '@jest/globals';
import { type Operator, type OperatorOptions, startOperator } from '@muster/local-cluster';
import { TRAINING_USER } from '../clusters/rbac.fixture.ts';
import { callServer } from '../clusters/remote.fixture.ts';
import { type ClusterSource, TestEnv } from '../clusters/use-cluster.fixture.ts';
import type { Job } from './jobs.fixture.ts';
import { FaultyProxy } from './proxy.fixture.ts';
import { Scenario } from './scenario.fixture.ts';

const DENIED = new RegExp(`user \\W+${TRAINING_USER}\\W+ (cannot|is forbidden)|attempting to grant`, 'i');

/** Some denied requests, such as those for events, show only in the operator's log. */
function expectNothingDenied(logs: string): void {
  expect(logs.split('\n').filter((line) => DENIED.test(line))).toEqual([]);
}

/** A control plane for tests of training jobs. Its operators have only the role that we ship. */
export class TrainingEnv extends TestEnv {
  /** The operator's. */
  kubeconfig!: string;
  readonly #operators: Operator[] = [];

  constructor(source?: ClusterSource) {
    super(source);
    beforeAll(async () => {
      this.kubeconfig = await this.cluster.kubeconfigFor(TRAINING_USER);
      this.onClose(() => this.stopOperators());
      if (source === 'with-operators')
        this.onClose(async () => expectNothingDenied(await callServer(source, 'logs', 'training-operator')));
    });
  }

  /** A new namespace for this job, which is not yet submitted. */
  async prepare(manifest: Job): Promise<Scenario> {
    return new Scenario(this.cluster, this.client, await this.createNamespace(), manifest);
  }

  async submit(manifest: Job): Promise<Scenario> {
    const scenario = await this.prepare(manifest);
    await scenario.submit();
    return scenario;
  }

  /** Unless `options` name a namespace, this operator also reconciles the jobs of other files on the control plane. */
  async startOperator(options: OperatorOptions = {}, kubeconfig = this.kubeconfig): Promise<Operator> {
    const operator = await startOperator({ kubeconfig }, options);
    this.#operators.push(operator);
    return operator;
  }

  /** An operator for this scenario's namespace alone. */
  startOperatorFor(
    { namespace }: Pick<Scenario, 'namespace'>,
    { proxy, args = [], ...options }: OperatorOptions & { proxy?: FaultyProxy } = {},
  ): Promise<Operator> {
    return this.startOperator({ ...options, args: [`--namespace=${namespace}`, ...args] }, proxy?.kubeconfig);
  }

  async proxy(): Promise<FaultyProxy> {
    const proxy = await FaultyProxy.start(this.kubeconfig);
    this.onClose(() => proxy.close());
    return proxy;
  }

  /** Kills the operators started so far, and fails if RBAC denied one of them a request. */
  async stopOperators(): Promise<void> {
    const operators = this.#operators.splice(0);
    await Promise.all(operators.map((operator) => operator.kill()));
    expectNothingDenied(operators.map((operator) => operator.logs()).join('\n'));
  }
}
