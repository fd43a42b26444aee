import { readWrapperInstruction, TrainingRuntime, TrainJob } from '@muster/crd-schema';
import { ConfigMaps, type KubeObject, Pods, type Resource, Services, type Stored } from '@muster/kube-client';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import { isControlledBy, isTerminating } from '@muster/labels';
import type { TestEnv } from '../env/env.ts';
import type { RandomKubelet } from '../env/kubelet.ts';
import type { Holdup } from '../env/workload.ts';
import type { PodGroup } from '../training/gang-scheduler.ts';
import { JOB, recordOf } from '../training/jobs.ts';
import { crashesOf } from '../training/pod-history.ts';
import { hasWrapper } from '../wrapper/wrapped-container.ts';
import { conditionOf, finalCondition, type Group, type Job, Layout, runtimeIn, SNAPSHOT } from './layout.ts';
import { RUNTIME } from './random-job.ts';

const isKept = (object: Stored<KubeObject>, job: Job): boolean =>
  isControlledBy(object, job.metadata) && !isTerminating(object);
const isLive = ({ status }: Pod): boolean => status?.phase !== 'Succeeded' && status?.phase !== 'Failed';

/** Compares one namespace with what its TrainJob asks for. */
export class DesiredTrainJobState {
  readonly #env: TestEnv;
  readonly #namespace: string;
  readonly #kubelet: RandomKubelet;
  readonly #podGroups: Resource<PodGroup> | undefined;

  constructor(env: TestEnv, namespace: string, kubelet: RandomKubelet, podGroups?: Resource<PodGroup>) {
    this.#env = env;
    this.#namespace = namespace;
    this.#kubelet = kubelet;
    this.#podGroups = podGroups;
  }

  difference(): string | undefined {
    const job = this.#job();
    const leftover = [...this.#all(Pods), ...this.#all(Services)].find((each) => !job || !isKept(each, job));
    if (leftover) return `${leftover.kind} ${leftover.metadata.name} still exists`;
    return job && (this.#ownDifference(job) ?? this.#deadlineDifference(job) ?? this.#pendingDifference(job));
  }

  holdup(): Holdup | undefined {
    const owner = this.#job();
    const difference = owner && this.#ownDifference(owner);
    if (!owner || !difference) return undefined;
    const { waits, restarting, notBefore = '' } = recordOf(owner);
    const isRestarting = restarting ?? Date.parse(notBefore) > this.#env.clock.now();
    const isSuspended = owner.spec?.suspend === true && conditionOf(owner, 'Suspended') !== undefined;
    const isStatusFinal = finalCondition(owner) !== undefined;
    return {
      owner,
      difference,
      isNamedInStatus: (waits !== undefined || isRestarting || isSuspended) && !isStatusFinal,
      isStatusFinal,
    };
  }

  /** Undefined until the job has its snapshot. */
  layoutOf(job: Job): Layout | undefined {
    const snapshot = this.#env.history.get(ConfigMaps, this.#namespace, SNAPSHOT);
    return snapshot && isKept(snapshot, job) ? new Layout(job, runtimeIn(snapshot)) : undefined;
  }

  /** Whether the job would now create a pod or Service of this name, if it had none. */
  needs(name: string): boolean {
    const job = this.#job();
    if (!job || finalCondition(job) || job.spec?.suspend) return false;
    const layout = this.layoutOf(job);
    const group = layout?.jobOf(name)?.group;
    return name === JOB || Boolean(layout && group && !this.#waits(job, layout, group));
  }

  #job(): Job | undefined {
    return this.#env.history.get(TrainJob, this.#namespace, JOB);
  }

  #all<T extends KubeObject>(resource: Resource<T>): Stored<T>[] {
    return this.#env.history.all(resource, this.#namespace);
  }

  #own<T extends KubeObject>(resource: Resource<T>, job: Job): Stored<T>[] {
    return this.#all(resource).filter((each) => isKept(each, job));
  }

  /** By name. A recorded success counts although its pod is gone. */
  #phases(job: Job, layout: Layout): Map<string, string | undefined> {
    return new Map<string, string | undefined>([
      ...layout.namesIn(recordOf(job).succeeded).map((name) => [name, 'Succeeded'] as const),
      ...this.#own(Pods, job).map(
        ({ metadata, status }) => [metadata.name, status?.phase ?? 'Pending'] as const,
      ),
    ]);
  }

  #waits(job: Job, layout: Layout, group: Group): boolean {
    const phases = this.#phases(job, layout);
    const has = (pod: string, status: string) =>
      phases.get(pod) === 'Succeeded' || (status === 'Ready' && phases.get(pod) === 'Running');
    return group.pods.every((pod) => !phases.has(pod)) && layout.awaitedBy(group, has) !== undefined;
  }

  /** It leaves out other owners' objects, and those whose deletion has begun. */
  #ownDifference(job: Job): string | undefined {
    const layout = this.layoutOf(job);
    if (finalCondition(job)) return this.#finishedDifference(job, layout);
    if (!layout && this.#env.history.get(TrainingRuntime, this.#namespace, RUNTIME))
      return 'there is no snapshot';
    if (job.spec?.suspend)
      return conditionOf(job, 'Suspended') && !this.#own(Pods, job).some(isLive)
        ? undefined
        : 'the job is not suspended';
    if (!layout)
      return recordOf(job).waits?.some((wait) => wait.includes('there is no TrainingRuntime'))
        ? undefined
        : 'the missing runtime is not named';

    if (this.#own(Services, job).length === 0) return 'there is no Service';
    if (this.#podGroups && this.#own(this.#podGroups, job).length === 0) return 'there is no PodGroup';
    if (layout.hasHostfile && !this.#own(ConfigMaps, job).some(({ data }) => data?.hostfile))
      return 'there is no hostfile';
    return this.#podDifference(job, layout) ?? this.#crashDifference(job, layout);
  }

  #finishedDifference(job: Job, layout: Layout | undefined): string | undefined {
    const pods = this.#own(Pods, job);
    if (job.metadata.annotations?.['muster/ttl-after-finished'])
      return 'the job has outlived its time to live';
    if (pods.some(isLive)) return 'a pod of the finished job is not stopped';
    if (
      layout?.jobSet.ttlSecondsAfterFinished !== undefined &&
      pods.length + this.#own(Services, job).length > 0
    )
      return "the children have outlived the runtime's time to live";
    return layout?.annotation('clean-pod-policy') === 'All' && pods.length > 0
      ? 'the finished job is not cleaned up'
      : undefined;
  }

  #podDifference(job: Job, layout: Layout): string | undefined {
    const phases = this.#phases(job, layout);
    const started = layout.groups.filter((group) => !this.#waits(job, layout, group));
    const wrong = started
      .flatMap(({ pods }) => pods)
      .find((name) => !['Running', 'Succeeded'].includes(phases.get(name) ?? ''));
    if (wrong) return `pod ${wrong} is ${phases.get(wrong) ?? 'missing'}`;
    if (layout.meetsSuccessPolicy((name) => phases.get(name) === 'Succeeded'))
      return 'the job is not Complete';

    const live = this.#own(Pods, job).filter(isLive);
    const held = live.find((pod) => readWrapperInstruction(pod.metadata.annotations)?.stop);
    if (held) return `pod ${held.metadata.name} is told to stop`;
    const [patch] = job.spec?.runtimePatches?.[0]?.trainingRuntimeSpec?.template?.spec?.replicatedJobs ?? [];
    const flavor = patch?.template?.spec?.template?.spec?.nodeSelector?.flavor;
    const stale = live.find(({ spec }) => spec?.nodeSelector?.flavor !== flavor);
    return stale && `pod ${stale.metadata.name} lacks the job's patch`;
  }

  /** A pod with the wrapper outlasts its crashes. */
  #crashDifference(job: Job, layout: Layout): string | undefined {
    const pods = this.#own(Pods, job).filter((pod) => isLive(pod) && !hasWrapper(pod));
    const overdue = layout.jobs.find(({ group, pods: names }) => {
      const crashes = pods
        .filter(({ metadata }) => names.includes(metadata.name))
        .reduce((sum, pod) => sum + crashesOf(pod), 0);
      return crashes >= (layout.restartsAsWhole ? 1 : Math.max(1, group.backoffLimit));
    });
    return overdue && `the crashes in ${overdue.group.name} have had no consequence`;
  }

  /** Every deadline here is far shorter than a run may take to settle, so each has to end what it limits. */
  #deadlineDifference(job: Job): string | undefined {
    const layout = finalCondition(job) || job.spec?.suspend ? undefined : this.layoutOf(job);
    if (!layout) return undefined;
    if (job.spec?.activeDeadlineSeconds !== undefined) return 'the deadline has not ended the job';
    const live = this.#own(Pods, job).filter(isLive);
    const late = live.find(({ metadata }) => layout.jobOf(metadata.name)?.group.deadlineMs);
    return late && `its Job's deadline has not ended pod ${late.metadata.name}`;
  }

  /** What the status, the record or a wrapper still shows as under way. None of it holds the job up. */
  #pendingDifference(job: Job): string | undefined {
    const layout = this.layoutOf(job);
    const counts = job.status?.jobsStatus ?? [];
    if (finalCondition(job) ?? job.spec?.suspend)
      return counts.some(({ active, ready }) => active + ready > 0)
        ? 'the status counts pods that have stopped'
        : undefined;
    if (!layout) return undefined;

    const { restarting, replacing, removing, served, waits = [] } = recordOf(job);
    if (restarting || replacing.size + removing.size > 0) return 'the record still has pending deletions';
    if (served !== job.metadata.annotations?.['muster/restart-requested'])
      return 'the requested restart has not happened';
    if (waits.length > 0 && !layout.groups.some((group) => this.#waits(job, layout, group)))
      return 'the record names a wait that is over';
    if (job.status?.conditions?.length) return 'the running job has a condition';
    const waiting = this.#own(Pods, job).find(
      (pod) => hasWrapper(pod) && isLive(pod) && !this.#kubelet.node.processes.in(pod),
    );
    return waiting ? `the wrapper of ${waiting.metadata.name} waits` : this.#countDifference(job, layout);
  }

  #countDifference(job: Job, layout: Layout): string | undefined {
    const phases = this.#phases(job, layout);
    const wrong = layout.groups.find((group) => {
      const jobs = layout.jobs.filter((each) => each.group === group);
      const complete = jobs.filter(({ pods }) =>
        pods.every((name) => phases.get(name) === 'Succeeded'),
      ).length;
      const running = jobs.filter(({ pods }) => pods.some((name) => phases.get(name) === 'Running')).length;
      const { ready, active, succeeded, failed, suspended } =
        job.status?.jobsStatus?.find(({ name }) => name === group.name) ?? {};
      return (
        [ready, active, succeeded, failed, suspended].join() !== [running, running, complete, 0, 0].join()
      );
    });
    return wrong && `jobsStatus miscounts ${wrong.name}`;
  }
}
