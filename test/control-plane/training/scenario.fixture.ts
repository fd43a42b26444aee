import { randomUUID } from 'node:crypto';
import { expect } from '@jest/globals';
import { exitedStatus, FakeKubelet, podStatus, runningStatus } from '@muster/fake-kubelet';
import {
  Events,
  type KubeClient,
  type KubeObject,
  Pods,
  type Resource,
  Services,
  type Stored,
} from '@muster/kube-client';
import type { ContainerState, Pod, PodStatus } from '@muster/kubernetes-api/core/v1';
import { type Cluster, eventually } from '@muster/local-cluster';
import { type Job, jobsOf, KINDS } from './jobs.fixture.ts';

/** One job and its namespace, as an administrator sees them. */
export class Scenario {
  readonly client: KubeClient;
  readonly namespace: string;
  readonly manifest: Job;
  readonly jobs: Resource<Job>;
  readonly name: string;
  readonly #cluster: Cluster;

  constructor(cluster: Cluster, client: KubeClient, namespace: string, manifest: Job) {
    this.#cluster = cluster;
    this.client = client;
    this.namespace = namespace;
    this.manifest = { ...manifest, metadata: { ...manifest.metadata, namespace } };
    this.jobs = { ...jobsOf(manifest.kind), apiVersion: manifest.apiVersion };
    this.name = manifest.metadata.name;
  }

  /** Another job in the same namespace, already submitted. */
  async submitAnother(manifest: Job): Promise<Scenario> {
    const other = new Scenario(this.#cluster, this.client, this.namespace, manifest);
    await other.submit();
    return other;
  }

  kubectl(args: readonly string[], input?: object): Promise<string> {
    return this.#cluster.kubectl(
      [`--namespace=${this.namespace}`, ...args],
      input && { input: JSON.stringify(input) },
    );
  }

  create<T extends KubeObject>(resource: Resource<T>, object: T): Promise<Stored<T>> {
    const { apiVersion, kind } = resource;
    const metadata = { ...object.metadata, namespace: this.namespace };
    return this.client.create(resource, { apiVersion, kind, ...object, metadata });
  }

  get<T extends KubeObject>(resource: Resource<T>, name: string): Promise<Stored<T> | undefined> {
    return this.client.get(resource, { namespace: this.namespace, name });
  }

  list<T extends KubeObject>(resource: Resource<T>): Promise<Stored<T>[]> {
    return this.client.list(resource, { namespace: this.namespace });
  }

  patch<T extends KubeObject>(
    resource: Resource<T>,
    name: string,
    body: object,
    subresource?: string,
  ): Promise<Stored<T>> {
    return this.client.patch(
      resource,
      { namespace: this.namespace, name },
      { type: 'merge', body },
      { subresource },
    );
  }

  async delete(resource: Resource, name: string): Promise<void> {
    await this.client.delete(resource, { namespace: this.namespace, name });
  }

  async uids(resource: Resource): Promise<Record<string, string>> {
    return Object.fromEntries(
      (await this.list(resource)).map(({ metadata }) => [metadata.name, metadata.uid]),
    );
  }

  /** Waits for the object; given `oldUid`, for its replacement. */
  find<T extends KubeObject>(resource: Resource<T>, name: string, oldUid?: string): Promise<Stored<T>> {
    return eventually(`${oldUid ? 'a new' : 'the'} ${resource.kind} ${this.namespace}/${name}`, async () => {
      const found = await this.get(resource, name);
      if (found && found.metadata.uid !== oldUid) return found;
      throw new Error(found ? 'The old one still exists' : 'It does not exist');
    });
  }

  /** Waits until the namespace has these objects of the kind and no others. Resolves to their uids. */
  hasExactly(resource: Resource, names: readonly string[]): Promise<Record<string, string>> {
    return eventually(`exactly these ${resource.plural} in ${this.namespace}: ${names}`, async () => {
      const uids = await this.uids(resource);
      expect(Object.keys(uids).sort()).toEqual(names.toSorted());
      return uids;
    });
  }

  /** Waits for exactly these pods and Services. Resolves to the pods' uids. */
  async hasReplicas(names: readonly string[]): Promise<Record<string, string>> {
    await this.hasExactly(Services, names);
    return this.hasExactly(Pods, names);
  }

  submit(): Promise<Stored<Job>> {
    return this.create(this.jobs, this.manifest);
  }

  job(): Promise<Stored<Job>> {
    return this.find(this.jobs, this.name);
  }

  edit(spec: object): Promise<Stored<Job>> {
    return this.patch(this.jobs, this.name, { spec });
  }

  scale(replicas: number): Promise<Stored<Job>> {
    return this.edit({ [KINDS[this.manifest.kind].map]: { Worker: { replicas } } });
  }

  /** Changes an annotation that the operator ignores, which causes a reconcile. */
  touch(): Promise<Stored<Job>> {
    return this.patch(this.jobs, this.name, { metadata: { annotations: { touched: randomUUID() } } });
  }

  /** The job's `muster/record`, which is empty until the operator has written one. */
  async record() {
    return JSON.parse((await this.job()).metadata.annotations?.['muster/record'] ?? '{}');
  }

  /** The owner references that every child must have. */
  async owners() {
    const {
      apiVersion,
      kind,
      metadata: { name, uid },
    } = await this.job();
    return [{ apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true }];
  }

  /** Waits until this condition is True and last in the list. Clients show the last condition as the job's state. */
  reaches(type: string): Promise<Stored<Job>> {
    return eventually(`the job ${this.namespace}/${this.name} to be ${type}`, async () => {
      const job = await this.job();
      expect(job.status?.conditions?.at(-1)).toMatchObject({ type, status: 'True' });
      return job;
    });
  }

  /** Waits for exactly these counts. */
  counts(type: string, expected: object): Promise<void> {
    return eventually(`the ${type} counts of the job ${this.namespace}/${this.name}`, async () => {
      const { selector, ...counts } = (await this.job()).status?.replicaStatuses?.[type] ?? {
        selector: '',
        absent: true,
      };
      expect(counts).toEqual(expected);
    });
  }

  /**
   * Deletes a Service and waits for the operator to create it again. Reconciles of one job never overlap, so by then
   * every earlier reconcile has ended.
   */
  async waitForReconcile(service = `${this.name}-worker-0`): Promise<void> {
    const { metadata } = await this.find(Services, service);
    await this.delete(Services, service);
    await this.find(Services, service, metadata.uid);
  }

  // Each of the kubelet's steps first waits for the pod to exist.

  async runPods(...names: string[]): Promise<void> {
    await Promise.all(names.map((name) => this.#reportStatus(name, runningStatus)));
  }

  /** Resolves to the pod's uid. */
  exitPod(name: string, exitCode: number): Promise<string> {
    return this.#reportStatus(name, (pod) => exitedStatus(pod, exitCode));
  }

  setContainerState(name: string, phase: string, state: ContainerState, restartCount = 0): Promise<string> {
    return this.#reportStatus(name, (pod) => podStatus(pod, phase, state, { restartCount }));
  }

  setPodStatus(name: string, status: PodStatus): Promise<string> {
    return this.#reportStatus(name, () => status);
  }

  /** Assigns the pod to a node, so that once deleted it stays terminating until `finishDeletion`. */
  async bindPod(name: string, nodeName?: string): Promise<void> {
    expect(await new FakeKubelet(this.client, { nodeName }).bindAndWait(await this.find(Pods, name))).toBe(
      true,
    );
  }

  async finishDeletion(name: string): Promise<void> {
    await new FakeKubelet(this.client).finishDeletion({ metadata: { namespace: this.namespace, name } });
  }

  async #reportStatus(name: string, statusOf: (pod: Pod) => PodStatus): Promise<string> {
    const pod = await this.find(Pods, name);
    if (!(await new FakeKubelet(this.client).setStatus(pod, statusOf(pod))))
      throw new Error(`The pod ${this.namespace}/${name} was deleted before its status could be set`);
    return pod.metadata.uid;
  }

  async events() {
    const all = await this.list(Events);
    return all.filter(
      ({ involvedObject: { kind, name } }) => kind === this.manifest.kind && name === this.name,
    );
  }

  event(type: 'Normal' | 'Warning', reason: string) {
    return eventually(`a ${reason} event on the job ${this.namespace}/${this.name}`, async () => {
      const events = await this.events();
      const found = events.find((event) => event.type === type && event.reason === reason);
      if (found) return found;
      throw new Error(
        `No ${type} ${reason} among ${events.map((event) => `${event.type} ${event.reason}`).join(', ')}`,
      );
    });
  }
}

export const conditionsOf = ({ status }: Job) =>
  (status?.conditions ?? []).map(({ type, status, reason }) => `${type}=${status} ${reason}`);
