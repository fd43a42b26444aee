import type { ResourceDefinition } from '@muster/crd-schema';
import {
  defineResource,
  type KubeClient,
  type KubeObject,
  type Resource,
  type Stored,
} from '@muster/kube-client';
import type { Operator } from '@muster/local-cluster';
import { normalize } from './normalize.fixture.ts';
import { type Job, statusView, type View } from './view.fixture.ts';
import { WatchCache } from './watch-cache.fixture.ts';

export const jobsOf = ({ apiVersion, kind, plural }: ResourceDefinition) =>
  defineResource<Job>(apiVersion, kind, plural);

/** How many reconciles an operator has finished, and whether one is queued or running. */
export interface Activity {
  readonly reconciles: number;
  readonly isBusy: boolean;
}

export async function activityFromMetrics({ metricsUrl }: Operator): Promise<Activity> {
  const lines = (await (await fetch(metricsUrl)).text()).split('\n');
  const sum = (name: string) =>
    lines
      .filter((line) => line.startsWith(`${name}{`) && /job/i.test(line))
      .reduce((total, line) => total + Number(line.split(' ').at(-1)), 0);
  const isBusy = sum('workqueue_depth') + sum('workqueue_unfinished_work_seconds') > 0;
  return { reconciles: sum('workqueue_work_duration_seconds_count'), isBusy };
}

/** What a test compares. */
export interface Compared {
  readonly kinds: readonly ResourceDefinition[];
  readonly children: readonly Resource[];
  /** Without one, a deleted job's children stay, and are left out of its view. */
  readonly hasGarbageCollector: boolean;
  /** The name of the child's job. By default, the start of the child's own name. */
  jobOf?(child: Stored<KubeObject>): string | undefined;
  /** For a kind that has another shape than the `v1` kinds. The job has been normalized. */
  jobView?(job: KubeObject): object;
  /** The child's key in its job's view. `view` has the job's older children. */
  keyOf(resource: Resource, child: Stored<KubeObject>, view: View): string;
  /** `aliases` are for `normalize`. */
  viewOf(resource: Resource, child: Stored<KubeObject>, aliases: Readonly<Record<string, string>>): object;
}

export interface SideOptions {
  readonly client: KubeClient;
  readonly namespace: string;
  readonly compared: Compared;
  readonly podGroups: Resource | undefined;
  activity(): Promise<Activity>;
}

/** One operator and the namespace that it has to itself. */
export class Side {
  readonly client: KubeClient;
  readonly namespace: string;
  readonly podGroups: Resource | undefined;
  readonly activity: () => Promise<Activity>;
  readonly #compared: Compared;
  readonly #jobs: WatchCache[];
  readonly #children: WatchCache[];
  /** By the job's name. They outlive the job, as its terminating pods do. */
  readonly #aliases = new Map<string, Record<string, string>>();
  #uids = new Set<string>();
  #settledUids = new Set<string>();

  constructor({ client, namespace, compared, podGroups, activity }: SideOptions) {
    this.client = client;
    this.namespace = namespace;
    this.podGroups = podGroups;
    this.activity = activity;
    this.#compared = compared;
    this.#jobs = compared.kinds.map((kind) => new WatchCache(jobsOf(kind)));
    this.#children = [...compared.children, ...(podGroups ? [podGroups] : [])].map(
      (each) => new WatchCache(each),
    );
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

  /** Every job's view, by the job's name. */
  views(): Map<string, View> {
    const { hasGarbageCollector, jobOf = jobInName, jobView = v1JobView, keyOf, viewOf } = this.#compared;
    const views = new Map<string, Record<string, unknown>>();
    const aliases = this.#aliases;
    for (const job of this.#jobs.flatMap((each) => each.objects()) as Stored<Job>[]) {
      const { name, uid } = job.metadata;
      const own = { [this.namespace]: 'NAMESPACE', [uid]: 'JOB-UID' };
      aliases.set(name, own);
      views.set(name, { Job: once(job, () => jobView(normalize(job, own))) });
    }

    this.#uids = new Set();
    for (const cache of this.#children) {
      const { resource } = cache;
      for (const child of cache.objects()) {
        const { name, uid } = child.metadata;
        const job = jobOf(child);
        if (!job) throw new Error(`${resource.kind} ${this.namespace}/${name} is not named after any job`);
        this.#uids.add(uid);
        if (hasGarbageCollector && !views.has(job)) views.set(job, {});
        const view = views.get(job);
        if (!view) continue;
        view[keyOf(resource, child, view)] = {
          ...once(child, () => viewOf(resource, child, aliases.get(job) ?? {})),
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

const jobInName = ({ metadata }: Stored<KubeObject>) => /^[a-z]+-\d+/.exec(metadata.name)?.[0];

const v1JobView = (job: KubeObject) => ({ ...job, status: statusView((job as Job).status) });

const viewed = new WeakMap<object, object>();

function once(stored: object, view: () => object): object | undefined {
  if (!viewed.has(stored)) viewed.set(stored, view());
  return viewed.get(stored);
}
