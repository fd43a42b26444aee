import { expect } from '@jest/globals';
import { FakeKubelet } from '@muster/fake-kubelet';
import { defineResource, type KubeObject, Pods, type Resource, Services } from '@muster/kube-client';
import { eventually } from '@muster/local-cluster';
import type { PodTemplateSpec } from '@muster/kubernetes-api/core/v1';
import type { Condition } from '@muster/kubernetes-api/meta/v1';
import { GPU, NODE, type Queue, Workloads } from './queue.fixture.ts';

/** Each has two replicas of one GPU. */
const KINDS = {
  PyTorchJob: { map: 'pytorchReplicaSpecs', main: 'pytorch', roles: { Master: 1, Worker: 1 } },
  TFJob: { map: 'tfReplicaSpecs', main: 'tensorflow', roles: { Chief: 1, Worker: 1 } },
  XGBoostJob: { map: 'xgbReplicaSpecs', main: 'xgboost', roles: { Master: 1, Worker: 1 } },
  PaddleJob: { map: 'paddleReplicaSpecs', main: 'paddle', roles: { Master: 1, Worker: 1 } },
  JAXJob: { map: 'jaxReplicaSpecs', main: 'jax', roles: { Worker: 2 } },
  MPIJob: { map: 'mpiReplicaSpecs', main: 'mpi', roles: { Launcher: 1, Worker: 1 } },
  'MPIJob v2beta1': { map: 'mpiReplicaSpecs', main: 'mpi', roles: { Launcher: 1, Worker: 1 } },
  MXJob: { map: 'mxReplicaSpecs', main: 'mxnet', roles: { Scheduler: 1, Worker: 1 } },
};

export type Kind = keyof typeof KINDS;

interface Manifest extends KubeObject {
  readonly spec: { readonly runPolicy?: { readonly suspend?: boolean }; readonly [map: string]: unknown };
  readonly status?: {
    readonly conditions?: readonly Condition[];
    readonly replicaStatuses?: Record<string, { readonly active?: number }>;
    readonly jobsStatus?: readonly object[];
  };
}

interface Options {
  readonly labels?: Record<string, string>;
  readonly annotations?: Record<string, string>;
  readonly runPolicy?: object;
  readonly restartPolicy?: string;
  readonly nodeSelector?: Record<string, string>;
  /** Further fields of the spec. */
  readonly spec?: object;
}

const QUEUE_LABEL = { 'kueue.x-k8s.io/queue-name': 'team' };
const TrainJobs = defineResource<Manifest>('trainer.kubeflow.org/v1alpha1', 'TrainJob', 'trainjobs');

/** A job with a queue's label, for whose pods the test plays the scheduler and the kubelet. */
export class QueuedJob {
  readonly ref: { namespace: string; name: string };
  readonly #queue: Queue;
  readonly #kubelet: FakeKubelet;
  readonly #resource: Resource<Manifest>;

  private constructor(queue: Queue, resource: Resource<Manifest>, name: string) {
    this.ref = { namespace: queue.namespace, name };
    this.#queue = queue;
    this.#kubelet = new FakeKubelet(queue.client, { nodeName: NODE });
    this.#resource = resource;
  }

  /** It is submitted unsuspended, so only Kueue's webhook can hold it. */
  static async submit(queue: Queue, kind: Kind, name: string, options: Options = {}): Promise<QueuedJob> {
    const { labels, annotations = {}, runPolicy = {}, restartPolicy = 'Never', nodeSelector, spec } = options;
    const { map, main, roles } = KINDS[kind];
    const resources = { requests: { [GPU]: '1' }, limits: { [GPU]: '1' } };
    const containers = [{ name: main, image: 'trainer:1', command: ['train'], resources }];
    const template = { spec: { nodeSelector, containers } };
    const specs = Object.entries(roles).map(([role, replicas]) => [
      role,
      { replicas, restartPolicy, template },
    ]);
    const [bareKind = kind, version = 'v1'] = kind.split(' ');
    const resource = defineResource<Manifest>(
      `kubeflow.org/${version}`,
      bareKind,
      `${bareKind.toLowerCase()}s`,
    );
    const job = new QueuedJob(queue, resource, name);
    await queue.client.create(job.#resource, {
      apiVersion: job.#resource.apiVersion,
      kind: job.#resource.kind,
      metadata: { ...job.ref, annotations, labels: { ...QUEUE_LABEL, ...labels } },
      spec: {
        ...(kind === 'MXJob' && { jobMode: 'MXTrain' }),
        ...spec,
        runPolicy,
        [map]: Object.fromEntries(specs),
      },
    });
    return job;
  }

  /** By default it has two nodes of one GPU, on the runtime `torch-distributed`. */
  static async submitTrainJob(
    queue: Queue,
    name: string,
    options: Pick<Options, 'labels' | 'annotations' | 'spec'> = {},
  ): Promise<QueuedJob> {
    const { labels, annotations = {}, spec } = options;
    const job = new QueuedJob(queue, TrainJobs, name);
    const resourcesPerNode = { requests: { [GPU]: '1' }, limits: { [GPU]: '1' } };
    await queue.client.create(TrainJobs, {
      apiVersion: TrainJobs.apiVersion,
      kind: TrainJobs.kind,
      metadata: { ...job.ref, annotations, labels: { ...QUEUE_LABEL, ...labels } },
      spec: {
        runtimeRef: { name: 'torch-distributed' },
        trainer: { numNodes: 2, command: ['train'], resourcesPerNode },
        ...spec,
      },
    });
    return job;
  }

  async read() {
    const job = await this.#queue.client.get(this.#resource, this.ref);
    if (!job) throw new Error(`There is no job ${this.ref.name}`);
    return job;
  }

  async delete(): Promise<void> {
    await this.#queue.client.delete(this.#resource, this.ref);
  }

  async templates(): Promise<PodTemplateSpec[]> {
    const { map } = KINDS[this.#resource.kind as Kind];
    const specs = (await this.read()).spec[map] as Record<string, { template: object }>;
    return Object.values(specs).map(({ template }) => template);
  }

  /** Waits until this is the last condition, and resolves to it. */
  waitForCondition(type: string) {
    return eventually(`the job ${this.ref.name} to be ${type}`, async () => {
      const last = (await this.read()).status?.conditions?.at(-1);
      expect(last).toMatchObject({ type, status: 'True' });
      return last;
    });
  }

  async workloads() {
    const labelSelector = `kueue.x-k8s.io/job-uid=${(await this.read()).metadata.uid}`;
    return this.#queue.client.list(Workloads, { namespace: this.ref.namespace, labelSelector });
  }

  /** Waits for its one Workload to have such a condition. */
  workload(condition: Record<string, unknown>) {
    return eventually(`the condition of the Workload of ${this.ref.name}`, async () => {
      const [workload, ...others] = await this.workloads();
      if (!workload || others.length > 0) throw new Error(`${this.ref.name} has not exactly one Workload`);
      expect(workload.status?.conditions).toContainEqual(expect.objectContaining(condition));
      return workload;
    });
  }

  pods() {
    return this.#children(Pods);
  }

  services() {
    return this.#children(Services);
  }

  /** Waits for two new pods, binds and starts them, and resolves to them once the job is Running. */
  async run() {
    const pods = await this.start(2);
    await this.waitForCondition('Running');
    return pods;
  }

  /** Waits until exactly so many pods are pending, and binds and starts them. */
  async start(count: number) {
    const pods = await eventually(`${count} new pods of ${this.ref.name}`, async () => {
      const pending = (await this.pods()).filter(({ status }) => status?.phase === 'Pending');
      expect(pending).toHaveLength(count);
      return pending;
    });
    for (const pod of pods) await this.#kubelet.bind(pod);
    for (const pod of pods) await this.#kubelet.run(pod);
    return pods;
  }

  async exit(exitCode: number): Promise<void> {
    for (const pod of await this.pods()) await this.#kubelet.exit(pod, exitCode);
  }

  waitForDeletions(): Promise<void> {
    return eventually(`both pods of ${this.ref.name} to be deleted`, async () =>
      expect((await this.pods()).filter(({ metadata }) => metadata.deletionTimestamp)).toHaveLength(2),
    );
  }

  /** Waits for both pods to be deleted, and reports that SIGTERM has ended them. */
  async stop(): Promise<void> {
    await this.waitForDeletions();
    await this.exit(143);
    await this.finishDeletions();
  }

  async finishDeletions(): Promise<void> {
    for (const pod of await this.pods()) {
      if (pod.metadata.deletionTimestamp) await this.#kubelet.finishDeletion(pod);
    }
  }

  #children<T extends KubeObject>(resource: Resource<T>) {
    const key =
      this.#resource === TrainJobs ? 'jobset.sigs.k8s.io/jobset-name' : 'training.kubeflow.org/job-name';
    const labelSelector = `${key}=${this.ref.name}`;
    return this.#queue.client.list(resource, { namespace: this.ref.namespace, labelSelector });
  }
}
