import { afterAll, beforeAll } from '@jest/globals';
import { WRAPPER_ANNOTATION, type WrapperInstruction, formatWrapperInstruction } from '@muster/crd-schema';
import { connect, type Connection, Namespaces, Pods, ServiceAccounts } from '@muster/kube-client';
import {
  eventually,
  installCrds,
  type NodeCluster,
  type Operator,
  startNode,
  startOperator,
} from '@muster/local-cluster';
import type { InPlaceJob, JobEnv } from './job.fixture.ts';

const REFUSED = 'test/refused-instruction';

/** Refuses to give a pod an instruction that begins with the pod's annotation `REFUSED`. */
const REFUSAL = [
  {
    kind: 'ValidatingAdmissionPolicy',
    spec: {
      matchConstraints: {
        resourceRules: [
          { apiGroups: [''], apiVersions: ['v1'], operations: ['UPDATE'], resources: ['pods'] },
        ],
      },
      matchConditions: [
        { name: 'asked', expression: `object.metadata.?annotations[?'${REFUSED}'].hasValue()` },
      ],
      validations: [
        {
          expression: `!object.metadata.annotations['${WRAPPER_ANNOTATION}'].startsWith(object.metadata.annotations['${REFUSED}'])`,
        },
      ],
    },
  },
  { kind: 'ValidatingAdmissionPolicyBinding', spec: { policyName: 'refusal', validationActions: ['Deny'] } },
].map((each) => ({ apiVersion: 'admissionregistration.k8s.io/v1', metadata: { name: 'refusal' }, ...each }));

/** A node of the file's own, whose kubelet syncs a pod only when that changes. One operator serves `default`. */
export class OwnNode implements JobEnv {
  node!: NodeCluster;
  client!: Connection;
  readonly namespace = 'default';
  readonly #operators: Operator[] = [];

  constructor() {
    beforeAll(async () => {
      this.node = await startNode({ syncFrequency: '1h' });
      this.client = connect({ kubeconfig: this.node.kubeconfig });
      const input = JSON.stringify({ apiVersion: 'v1', kind: 'List', items: REFUSAL });
      await this.node.kubectl(['create', '--filename=-'], { input });
      await installCrds(this.node);
      await this.startOperator(this.namespace);
    });
    afterAll(async () => {
      this.client?.close();
      await Promise.all(this.#operators.map((operator) => operator.kill()));
      await this.node?.stop();
    });
  }

  async startOperator(namespace: string): Promise<Operator> {
    const operator = await startOperator(this.node, {
      args: [`--namespace=${namespace}`, '--enable-scheme=pytorchjob'],
    });
    this.#operators.push(operator);
    return operator;
  }

  /** A namespace that no operator serves yet. */
  async inNamespace(namespace: string): Promise<JobEnv> {
    const { node, client } = this;
    await client.create(Namespaces, { metadata: { name: namespace } });
    await eventually(`the default ServiceAccount of ${namespace}`, async () => {
      if (!(await client.get(ServiceAccounts, { namespace, name: 'default' })))
        throw new Error('It does not exist');
    });
    return { node, client, namespace };
  }

  /** Holds the operator at one step, by refusing the patch that gives a rank this instruction. `undefined` ends that. */
  async refuse(job: InPlaceJob, rank: number, instruction: WrapperInstruction | undefined): Promise<void> {
    const beginning = instruction ? formatWrapperInstruction(instruction).slice(0, -1) : null;
    const body = { metadata: { annotations: { [REFUSED]: beginning } } };
    await this.client.patch(Pods, job.podRef(rank), { type: 'merge', body });
  }
}
