import { randomUUID } from 'node:crypto';
import { expect } from '@jest/globals';
import {
  Events,
  type KubeClient,
  type KubeObject,
  Pods,
  type Resource,
  Services,
  type Stored,
} from '@muster/kube-client';
import { eventually } from '@muster/local-cluster';
import type { Cluster } from '@muster/local-cluster';
import { type Job, jobsOf, KINDS } from './jobs.fixture.ts';
import { Kubelet } from './kubelet.fixture.ts';

/** One job and its namespace, as an administrator sees them. */
export class Scenario {
  readonly client: KubeClient;
  readonly namespace: string;
  readonly manifest: Job;
  readonly jobs: Resource<Job>;
  readonly name: string;
  readonly kubelet = new Kubelet(this);
  readonly #cluster: Cluster;

  constructor(cluster: Cluster, client: KubeClient, namespace: string, manifest: Job) {
    this.#cluster = cluster;
    this.client = client;
    this.namespace = namespace;
    this.manifest = { ...manifest, metadata: { ...manifest.metadata, namespace } };
    this.jobs = jobsOf(manifest.kind);
    this.name = manifest.metadata.name;
  }

  /** Another job in the same namespace, already submitted. */
  async beside(manifest: Job): Promise<Scenario> {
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
    return eventually(async () => {
      const found = await this.get(resource, name);
      if (found && found.metadata.uid !== oldUid) return found;
      throw new Error(`There is no ${oldUid ? 'new ' : ''}${resource.kind} ${this.namespace}/${name}`);
    });
  }

  /** Waits until the namespace has these objects of the kind and no others. Resolves to their uids. */
  hasExactly(resource: Resource, names: readonly string[]): Promise<Record<string, string>> {
    return eventually(async () => {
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

  /** A change that means nothing to the operator. */
  poke(): Promise<Stored<Job>> {
    return this.patch(this.jobs, this.name, { metadata: { annotations: { poke: randomUUID() } } });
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

  /** Waits until this is the last condition, which is what clients show, and True. */
  reaches(type: string): Promise<Stored<Job>> {
    return eventually(async () => {
      const job = await this.job();
      expect(job.status?.conditions?.at(-1)).toMatchObject({ type, status: 'True' });
      return job;
    });
  }

  /** Waits for exactly these counts. */
  counts(type: string, expected: object): Promise<void> {
    return eventually(async () => {
      const { selector, ...counts } = (await this.job()).status?.replicaStatuses?.[type] ?? {
        selector: '',
        absent: true,
      };
      expect(counts).toEqual(expected);
    });
  }

  /**
   * Proves that the passes so far have ended, by having a later one put a Service back. Passes over one job
   * never overlap.
   */
  async passAgain(service = `${this.name}-worker-0`): Promise<void> {
    const { metadata } = await this.find(Services, service);
    await this.delete(Services, service);
    await this.find(Services, service, metadata.uid);
  }

  async events() {
    const all = await this.list(Events);
    return all.filter(
      ({ involvedObject: { kind, name } }) => kind === this.manifest.kind && name === this.name,
    );
  }

  event(type: 'Normal' | 'Warning', reason: string) {
    return eventually(async () => {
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
