// What a TrainJob and its snapshot ask for, worked out here from docs/trainjob.md and with none of the controller's code.

import {
  type JobSetSpec,
  type RuntimeObject,
  STEP_LABEL,
  type TrainingRecord,
  type TrainJobCondition,
  type TrainJobObject,
} from '@muster/crd-schema';
import type { Stored } from '@muster/kube-client';
import type { ConfigMap } from '@muster/kubernetes-api/core/v1';
import { parse } from 'yaml';
import { JOB } from '../training/jobs.ts';

export type Job = Stored<TrainJobObject>;

export const SNAPSHOT = `${JOB}-runtime-snapshot`;
const DEFAULT_BACKOFF_LIMIT = 6;

/** One replica of a replicated job, which Trainer would run as a Job. */
export interface IndexedJob {
  readonly group: Group;
  readonly index: number;
  readonly pods: readonly string[];
}

/** A replicated job. */
export interface Group {
  readonly name: string;
  readonly isInitializer: boolean;
  readonly dependsOn: readonly { readonly name: string; readonly status: 'Ready' | 'Complete' }[];
  readonly image: string | undefined;
  readonly backoffLimit: number;
  readonly deadlineMs: number | undefined;
  /** Every policy here is `POD_FAILURE_POLICY`. */
  readonly hasPodFailurePolicy: boolean;
  readonly pods: readonly string[];
}

export class Layout {
  readonly groups: readonly Group[];
  readonly jobs: readonly IndexedJob[];
  readonly jobSet: JobSetSpec;
  readonly hasHostfile: boolean;
  readonly #annotations: Readonly<Record<string, string>>;

  /** Only annotations that never change while a job lives may be read from it. */
  constructor(job: Job, runtime: RuntimeObject) {
    const jobs: IndexedJob[] = [];
    this.jobSet = runtime.spec?.template?.spec ?? {};
    this.hasHostfile = runtime.spec?.mlPolicy?.mpi !== undefined;
    this.#annotations = { ...runtime.metadata?.annotations, ...job.metadata.annotations };
    this.groups = (this.jobSet.replicatedJobs ?? []).map(
      ({ name, replicas = 1, dependsOn = [], template: { metadata, spec } }) => {
        const size = (name === 'node' ? job.spec?.trainer?.numNodes : spec?.parallelism) ?? 1;
        const byJob = Array.from({ length: replicas }, (_, k) =>
          Array.from({ length: size }, (_, i) => `${JOB}-${name}-${k}-${i}`),
        );
        const group: Group = {
          name,
          isInitializer: metadata?.labels?.[STEP_LABEL]?.endsWith('-initializer') ?? false,
          dependsOn,
          image: spec?.template.spec?.containers[0]?.image,
          backoffLimit: spec?.backoffLimit ?? DEFAULT_BACKOFF_LIMIT,
          deadlineMs: spec?.activeDeadlineSeconds && spec.activeDeadlineSeconds * 1000,
          hasPodFailurePolicy: spec?.podFailurePolicy !== undefined,
          pods: byJob.flat(),
        };
        jobs.push(...byJob.map((pods, index) => ({ group, index, pods })));
        return group;
      },
    );
    this.jobs = jobs;
  }

  /** `name` is the part after `muster/`. */
  annotation(name: string): string | undefined {
    return this.#annotations[`muster/${name}`];
  }

  get restartsAsWhole(): boolean {
    return this.annotation('restart-scope') === 'job';
  }

  /** How many whole-job restarts may count. */
  get restartLimit(): number {
    const { failurePolicy } = this.jobSet;
    if (!this.restartsAsWhole) return failurePolicy?.maxRestarts ?? 0;
    const trainer = this.group('launcher') ?? this.group('node');
    return Number(this.annotation('backoff-limit') ?? (failurePolicy?.maxRestarts || trainer?.backoffLimit));
  }

  group(name: string): Group | undefined {
    return this.groups.find((each) => each.name === name);
  }

  /** Whether Muster's own restarts keep the group once it is complete. */
  runsOnce({ name, isInitializer }: Group): boolean {
    const awaited = this.groups.flatMap(({ dependsOn }) => dependsOn);
    return isInitializer || awaited.some((each) => each.name === name && each.status === 'Complete');
  }

  jobOf(pod: string): IndexedJob | undefined {
    return this.jobs.find(({ pods }) => pods.includes(pod));
  }

  /** The pods that a field of the record names by index. */
  namesIn(indexes: TrainingRecord['succeeded']): string[] {
    return [...indexes].flatMap(([name, set]) =>
      [...set].flatMap((index) => this.group(name)?.pods[index] ?? []),
    );
  }

  meetsSuccessPolicy(hasSucceeded: (pod: string) => boolean): boolean {
    const { operator = 'All', targetReplicatedJobs: targets } = this.jobSet.successPolicy ?? {};
    const counted = this.jobs.filter(({ group }) => targets?.includes(group.name) ?? true);
    return counted[operator === 'All' ? 'every' : 'some'](({ pods }) => pods.every(hasSucceeded));
  }

  /** The first dependency of the group that is not met. */
  awaitedBy(
    group: Group,
    has: (pod: string, status: 'Ready' | 'Complete') => boolean,
  ): Group['dependsOn'][number] | undefined {
    return group.dependsOn.find(
      ({ name, status }) => !this.group(name)?.pods.every((pod) => has(pod, status)),
    );
  }
}

/** Parsing is costly, and a stored object never changes. */
const snapshots = new WeakMap<ConfigMap, RuntimeObject>();

export function runtimeIn(snapshot: ConfigMap): RuntimeObject {
  const runtime = snapshots.get(snapshot) ?? (parse(snapshot.data?.runtime ?? '{}') as RuntimeObject);
  snapshots.set(snapshot, runtime);
  return runtime;
}

export function conditionOf({ status }: Job, ...types: string[]): TrainJobCondition | undefined {
  return status?.conditions?.find(({ type, status }) => types.includes(type) && status === 'True');
}

export const finalCondition = (job: Job): TrainJobCondition | undefined =>
  conditionOf(job, 'Complete', 'Failed');
