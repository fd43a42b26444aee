import { waitsIn } from '@muster/controller-runtime';
import { readWrapperInstruction } from '@muster/crd-schema';
import { ConfigMaps, type KubeObject, Pods, type Resource, Services, type Stored } from '@muster/kube-client';
import type { ConfigMap, Pod } from '@muster/kubernetes-api/core/v1';
import { isControlledBy, isTerminating } from '@muster/labels';
import type { TestEnv } from '../env/env.ts';
import type { RandomKubelet } from '../env/kubelet.ts';
import type { Holdup } from '../env/workload.ts';
import { hasWrapper } from '../wrapper/wrapped-container.ts';
import type { PodGroup } from './gang-scheduler.ts';
import {
  annotationOf,
  conditionOf,
  finalCondition,
  groupsOf,
  JOB,
  type Job,
  type JobKind,
  namesIn,
  namesThatMustSucceed,
  recordOf,
  replicaNames,
  restartsAsWhole,
  stallActionOf,
} from './jobs.ts';
import { crashesOf, phaseOf } from './pod-history.ts';

const POLICY_FAILURES = /no replica has written|startup deadline|the same error/;

/** Compares one namespace with what its job asks for. */
export class DesiredJobState {
  readonly #env: TestEnv;
  readonly #jobKind: JobKind;
  readonly #namespace: string;
  readonly #kubelet: RandomKubelet;
  readonly #podGroups: Resource<PodGroup> | undefined;

  constructor(
    env: TestEnv,
    jobKind: JobKind,
    namespace: string,
    kubelet: RandomKubelet,
    podGroups?: Resource<PodGroup>,
  ) {
    this.#env = env;
    this.#jobKind = jobKind;
    this.#namespace = namespace;
    this.#kubelet = kubelet;
    this.#podGroups = podGroups;
  }

  difference(): string | undefined {
    const job = this.#job();
    const leftover = [...this.#all(Pods), ...this.#all(Services)].find((each) => !job || !isKept(each, job));
    if (leftover) return `${leftover.kind} ${leftover.metadata.name} still exists`;
    return job && (this.#ownDifference(job) ?? recordDifference(job) ?? this.#wrapperDifference(job));
  }

  holdup(): Holdup | undefined {
    const owner = this.#job();
    const difference = owner && this.#ownDifference(owner);
    if (!owner || !difference) return undefined;
    const isNamedInStatus =
      conditionOf(owner, 'Restarting') !== undefined ||
      (owner.spec?.runPolicy?.suspend === true && conditionOf(owner, 'Suspended') !== undefined) ||
      (owner.status?.conditions ?? []).some(({ message }) => message?.includes(' Waiting: '));
    const isStatusFinal = finalCondition(owner) !== undefined;
    return { owner, difference, isNamedInStatus: isNamedInStatus && !isStatusFinal, isStatusFinal };
  }

  /** It is no holdup, because the operator cannot know that an instruction has not arrived. */
  #wrapperDifference(job: Job): string | undefined {
    const pods = this.#all(Pods).filter((pod) => isKept(pod, job) && hasWrapper(pod));
    const waiting = pods.find((pod) => phaseOf(pod) === 'Running' && !this.#kubelet.node.processes.in(pod));
    return waiting && `the wrapper of ${waiting.metadata.name} waits`;
  }

  #job(): Job | undefined {
    return this.#env.history.get(this.#jobKind.resource, this.#namespace, JOB);
  }

  #all<T extends KubeObject>(resource: Resource<T>): Stored<T>[] {
    return this.#env.history.all(resource, this.#namespace);
  }

  /** It leaves out other owners' objects, and those whose deletion has begun. */
  #ownDifference(job: Job): string | undefined {
    const own = <T extends KubeObject>(resource?: Resource<T>): Stored<T>[] =>
      resource ? this.#all(resource).filter((each) => isKept(each, job)) : [];
    const [pods, services, [group]] = [own(Pods), own(Services), own(this.#podGroups)];
    const isIdle = finalCondition(job) ?? job.spec?.runPolicy?.suspend;
    if (isIdle && group) return 'the PodGroup still exists';
    if (finalCondition(job))
      return finishedJobDifference(job, pods, replicaNames(this.#jobKind, job), services.length);
    if (isIdle)
      return conditionOf(job, 'Suspended') && pods.length + services.length === 0
        ? undefined
        : 'the job is not suspended';

    if (this.#podGroups && !group) return 'there is no PodGroup';
    return (
      this.#addressDifference(
        job,
        services,
        own(ConfigMaps).filter(({ data }) => data?.hostfile !== undefined),
      ) ??
      this.#podDifference(job, pods) ??
      this.#statusDifference(job)
    );
  }

  /** Replicas find each other by Services, or in an MPIJob by the hostfile. */
  #addressDifference(
    job: Job,
    services: readonly KubeObject[],
    [config]: readonly ConfigMap[],
  ): string | undefined {
    if (!this.#jobKind.kind.hasServices) {
      const hosts = config?.data?.hostfile?.match(/^[^\s:]+/gm) ?? [];
      return hosts.join() === replicaNames(this.#jobKind, job, 'Worker').join()
        ? undefined
        : `the hosts are [${hosts}]`;
    }
    const names = services.map(({ metadata }) => metadata?.name).sort();
    const wanted = annotationOf(job, 'services') === 'per-job' ? [JOB] : replicaNames(this.#jobKind, job);
    return names.join() === wanted.sort().join() ? undefined : `the Services are [${names}]`;
  }

  #podDifference(job: Job, pods: readonly Stored<Pod>[]): string | undefined {
    const succeededNames = namesIn(recordOf(job).succeeded);
    const replicas = replicaNames(this.#jobKind, job);
    const phases = new Map(pods.map((pod) => [pod.metadata.name, phaseOf(pod)]));
    const isRight = (name: string): boolean =>
      replicas.includes(name) &&
      (succeededNames.includes(name)
        ? (phases.get(name) ?? 'Succeeded') === 'Succeeded'
        : phases.get(name) === 'Running');
    const wrong = [...replicas, ...phases.keys()].find((name) => !isRight(name));
    if (wrong) return `pod ${wrong} is ${phases.get(wrong) ?? 'missing'}`;
    if (pods.some(runsOnlySidecars)) return 'a sidecar is not stopped';
    if (namesThatMustSucceed(this.#jobKind, job).every((name) => succeededNames.includes(name)))
      return 'the job has not succeeded';

    const running = pods.filter((pod) => phaseOf(pod) === 'Running');
    const held = running.find((pod) => readWrapperInstruction(pod.metadata.annotations)?.stop);
    if (held) return `pod ${held.metadata.name} is told to stop`;
    // A pod with the wrapper outlasts its crashes. So does one that crashed before the strategy was switched on.
    const noted = annotationOf(job, 'restart-scope') ? undefined : recordOf(job).notedCrashes;
    const isNoted = (pod: Stored<Pod>): boolean =>
      namesIn(noted?.get(crashesOf(pod)) ?? new Map()).includes(pod.metadata.name);
    const hasCrashed = (pod: Stored<Pod>): boolean => crashesOf(pod) > 0 && !hasWrapper(pod) && !isNoted(pod);
    if (restartsAsWhole(job) && running.some(hasCrashed)) return 'a crash has not restarted the job';
    const isSilent = running.every((pod) => this.#env.logs.silentSince(pod) !== undefined);
    const action = isSilent ? stallActionOf(job) : undefined;
    if (action === 'fail') return 'a stall has not ended the attempt';
    const isReported = waitsOf(job).some(isAboutStall);
    return isReported === (action === 'report') ? undefined : 'the status is wrong about a stall';
  }

  #statusDifference(job: Job): string | undefined {
    if (job.status?.conditions?.at(-1)?.type !== 'Running') return 'the job is not Running';
    const succeededNames = namesIn(recordOf(job).succeeded);
    const miscounted = groupsOf(this.#jobKind, job).find(([type]) => {
      const names = replicaNames(this.#jobKind, job, type);
      const finished = names.filter((name) => succeededNames.includes(name)).length;
      const { active = 0, succeeded = 0, failed = 0 } = job.status?.replicaStatuses?.[type] ?? {};
      return active !== names.length - finished || succeeded !== finished || failed !== 0;
    });
    return miscounted && `the status miscounts ${miscounted[0]}`;
  }
}

const isKept = (object: Stored<KubeObject>, job: Job): boolean =>
  isControlledBy(object, job.metadata) && !isTerminating(object);

const waitsOf = ({ status }: Job): string[] => waitsIn(status?.conditions?.at(-1)?.message);
const isAboutStall = (wait: string): boolean => wait.includes('stalled');

const runsOnlySidecars = (pod: Pod): boolean => pod.status?.phase === 'Running' && phaseOf(pod) !== 'Running';

function finishedJobDifference(
  job: Job,
  pods: readonly Stored<Pod>[],
  replicas: readonly string[],
  services: number,
): string | undefined {
  const { cleanPodPolicy, ttlSecondsAfterFinished } = job.spec?.runPolicy ?? {};
  if (ttlSecondsAfterFinished !== undefined) return 'the job has outlived its time to live';
  // A pod that was scaled away just before the end is no replica, and `cleanPodPolicy` alone decides about it.
  if (pods.some((pod) => replicas.includes(pod.metadata.name) && runsOnlySidecars(pod)))
    return 'a sidecar is not stopped';
  const hasFailedByPolicy = POLICY_FAILURES.test(finalCondition(job)?.message ?? '');
  const left = pods.filter(
    ({ status }) => cleanPodPolicy === 'All' || ['Pending', 'Running'].includes(status?.phase ?? ''),
  );
  if (hasFailedByPolicy && left.length > 0) return 'a pod of a job that a policy has failed is not stopped';
  return cleanPodPolicy !== 'None' && left.length + services > 0
    ? 'the finished job is not cleaned up'
    : undefined;
}

/** What a running job's record or status still shows as under way. */
function recordDifference(job: Job): string | undefined {
  if (finalCondition(job) ?? job.spec?.runPolicy?.suspend) return undefined;
  const { restarting, replacing, removing, served } = recordOf(job);
  if (restarting || replacing.size + removing.size > 0) return 'the record still has pending deletions';
  if (served !== annotationOf(job, 'restart-requested')) return 'the requested restart has not happened';
  return waitsOf(job).some((wait) => !isAboutStall(wait))
    ? 'the status names a wait that is over'
    : undefined;
}
