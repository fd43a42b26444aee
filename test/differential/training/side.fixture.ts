import type { JobCondition, JobStatus, TrainingKind } from '@muster/crd-schema';
import {
  ConfigMaps,
  defineResource,
  HorizontalPodAutoscalers,
  type KubeClient,
  type KubeObject,
  Pods,
  type Resource,
  RoleBindings,
  Roles,
  ServiceAccounts,
  Services,
  type Stored,
} from '@muster/kube-client';
import type { Operator } from '@muster/local-cluster';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import { normalize } from '../compare/normalize.fixture.ts';
import { type Job, KINDS } from './jobs.fixture.ts';
import { WatchCache } from './watch-cache.fixture.ts';

export const jobsOf = ({ apiVersion, kind, plural }: TrainingKind) =>
  defineResource<Job>(apiVersion, kind, plural);

const CHILDREN: Resource[] = [
  Pods,
  Services,
  ConfigMaps,
  ServiceAccounts,
  Roles,
  RoleBindings,
  HorizontalPodAutoscalers,
];

/** Times only say whether they are set, and messages are left out. */
export interface StatusView extends Omit<JobStatus, 'conditions'> {
  /** Such as `{ Running: 'True TFJobRunning' }`. */
  readonly conditions?: Partial<Record<JobCondition['type'], string>>;
  /** The type of the last condition, which clients show. */
  readonly state?: string;
}

export type PodView = Pod & { readonly isNew?: true };

/** One job and its children, each under `Kind/name`. */
export type View = Readonly<Record<string, unknown>> & {
  readonly Job?: Omit<Job, 'status'> & { readonly status: StatusView };
};

/** One operator and the namespace that it has to itself. */
export class Side {
  readonly client: KubeClient;
  readonly namespace: string;
  readonly operator: Operator;
  readonly podGroups: Resource | undefined;
  readonly #jobs = KINDS.map((kind) => new WatchCache(jobsOf(kind)));
  readonly #children: WatchCache[];
  #uids = new Set<string>();
  #settledUids = new Set<string>();

  constructor(client: KubeClient, namespace: string, operator: Operator, podGroups: Resource | undefined) {
    this.client = client;
    this.namespace = namespace;
    this.operator = operator;
    this.podGroups = podGroups;
    this.#children = [...CHILDREN, ...(podGroups ? [podGroups] : [])].map((each) => new WatchCache(each));
  }

  /** How many reconciles the operator has finished, and whether one is queued or running. */
  async activity(): Promise<{ reconciles: number; isBusy: boolean }> {
    const lines = (await (await fetch(this.operator.metricsUrl)).text()).split('\n');
    const sum = (name: string) =>
      lines
        .filter((line) => line.startsWith(`${name}{`) && /job/i.test(line))
        .reduce((total, line) => total + Number(line.split(' ').at(-1)), 0);
    const isBusy = sum('workqueue_depth') + sum('workqueue_unfinished_work_seconds') > 0;
    return { reconciles: sum('workqueue_work_duration_seconds_count'), isBusy };
  }

  async follow(signal: AbortSignal): Promise<void> {
    await Promise.all(
      [...this.#jobs, ...this.#children].map((each) => each.start(this.client, this.namespace, signal)),
    );
  }

  /** Whether `views` would now show everything that is stored. */
  async isCurrent(): Promise<boolean> {
    const checks = [...this.#jobs, ...this.#children].map((each) =>
      each.isCurrent(this.client, this.namespace),
    );
    return (await Promise.all(checks)).every(Boolean);
  }

  /** Every job's view, by the job's name. A deleted job has none, as garbage collection would leave it. */
  views(): Map<string, View> {
    const views = new Map<string, Record<string, unknown>>();
    const aliases = new Map<string, Record<string, string>>();
    for (const job of this.#jobs.flatMap((each) => each.objects()) as Stored<Job>[]) {
      const { name, uid } = job.metadata;
      const own = { [this.namespace]: 'NAMESPACE', [uid]: 'JOB-UID' };
      aliases.set(name, own);
      views.set(name, { Job: once(job, () => ({ ...normalize(job, own), status: statusView(job.status) })) });
    }

    this.#uids = new Set();
    for (const cache of this.#children) {
      const { resource } = cache;
      for (const child of cache.objects()) {
        const { name, uid } = child.metadata;
        const job = /^[a-z]+-\d+/.exec(name)?.[0];
        if (!job) throw new Error(`${resource.kind} ${this.namespace}/${name} is not named after any job`);
        this.#uids.add(uid);
        const view = views.get(job);
        if (!view) continue;
        view[`${resource.kind}/${name}`] = {
          ...once(child, () => childView(resource, normalize(child, aliases.get(job) ?? {}))),
          // Tells a child that was left alone from one that was replaced by an identical one.
          ...(!this.#settledUids.has(uid) && { isNew: true }),
        };
      }
    }
    return views;
  }

  /** From now on, the children in the last `views` do not count as new. */
  settle(): void {
    this.#settledUids = this.#uids;
  }
}

const viewed = new WeakMap<object, object>();

function once(stored: object, view: () => object): object | undefined {
  if (!viewed.has(stored)) viewed.set(stored, view());
  return viewed.get(stored);
}

function statusView({ conditions = [], ...status }: JobStatus = {}): StatusView {
  return {
    ...status,
    startTime: status.startTime && 'set',
    completionTime: status.completionTime && 'set',
    lastReconcileTime: status.lastReconcileTime && 'set',
    conditions: Object.fromEntries(conditions.map((each) => [each.type, `${each.status} ${each.reason}`])),
    state: conditions.at(-1)?.type,
  };
}

function childView(resource: Resource, child: KubeObject): object {
  if (resource !== Pods) return child;
  const { metadata, status } = child as Pod;
  // The API server picks the grace period by the pod's phase at the moment of deletion, which depends on timing.
  const { deletionGracePeriodSeconds, ...kept } = metadata ?? {};
  return { ...child, metadata: kept, status: { phase: status?.phase } };
}
