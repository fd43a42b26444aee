import type { ClusterChange } from '@muster/controller-runtime/sandbox';
import type { TrainingRecord } from '@muster/crd-schema';
import type { Stored } from '@muster/kube-client';
import type { ConfigMap, Pod } from '@muster/kubernetes-api/core/v1';
import type { TestEnv } from '../env/env.ts';
import { beginsDeletion } from '../env/history.ts';
import type { Processes } from '../env/processes.ts';
import { isRestartingInPlace, recordOf } from '../training/jobs.ts';
import { crashesOf, isMislabelled, type PodHistory } from '../training/pod-history.ts';
import { checkTimeAccount } from '../training/time-account.ts';
import { hasWrapper } from '../wrapper/wrapped-container.ts';
import { actionFor, hasFailed, isCounted, jobFailureReasons, podsOf, ROUNDING_MS } from './causes.ts';
import {
  conditionOf,
  finalCondition,
  type Group,
  type IndexedJob,
  type Job,
  Layout,
  runtimeIn,
} from './layout.ts';

interface Entry extends PodHistory {
  hasRun?: boolean;
  /** The operator has deleted it as a failed pod that is replaced singly. */
  wasReplaced?: boolean;
}

const isLive = ({ isPresent, pod }: Entry): boolean =>
  isPresent && !['Succeeded', 'Failed'].includes(pod.status?.phase ?? '');

function failedPodsOf({ failedPods }: TrainingRecord, { group, index }: IndexedJob): number {
  return [...(failedPods ?? [])].find(([, byGroup]) => byGroup.get(group.name)?.has(index))?.[0] ?? 0;
}

/** A pending deletion is named by index. That refers to the pod which had the index when the entry was added. */
function isNewIn(
  field: 'replacing' | 'removing',
  layout: Layout,
  { name, pod }: Entry,
  record: TrainingRecord,
  old: TrainingRecord,
): boolean {
  // While the record is refused, an entry outlives its pod. It is renewed for the replacement by a later `newestGoing`.
  const { creationTimestamp = '' } = pod.metadata;
  const isRenewed = old.newestGoing < creationTimestamp && creationTimestamp <= record.newestGoing;
  return (
    layout.namesIn(record[field]).includes(name) && (isRenewed || !layout.namesIn(old[field]).includes(name))
  );
}

/** A failure that follows from that of a single pod joins its incident. */
function addsOneIncident(record: TrainingRecord, old: TrainingRecord): boolean {
  const added = (record.incidents ?? 0) - (old.incidents ?? 0);
  return added === 1 || (added === 0 && old.history?.at(-1)?.scope === 'pod');
}

/** Checks the rules about one TrainJob's history, by uid. It uses the stored changes alone, and none of the controller's logic. */
export class TrainJobChecker {
  readonly #env: TestEnv;
  readonly #processes: Processes;
  readonly #pods = new Map<string, Entry>();
  /** Replicas that the record has named as succeeded, and that nothing since has required to run again. */
  readonly #succeeded = new Set<string>();
  #job: Job;
  #layout: Layout | undefined;
  /** The whole-job restarts that have counted. */
  #restarts = 0;
  /** The deadline cannot count from before this. */
  #startedAfter: number;

  constructor(env: TestEnv, processes: Processes, job: Job) {
    this.#processes = processes;
    this.#env = env;
    this.#job = job;
    this.#startedAfter = env.clock.now();
  }

  snapshotChanged({ object, before, after }: ClusterChange<ConfigMap>): void {
    if (before && before.data?.runtime !== after?.data?.runtime)
      this.#env.violated('pods come from the snapshot', 'the snapshot was changed or deleted');
    this.#layout ??= new Layout(this.#job, runtimeIn(object));
  }

  jobChanged(job: Job): void {
    const old = this.#job;
    const [record, oldRecord] = [recordOf(job), recordOf(old)];
    this.#job = job;
    // The write of a new start time comes a request's latency after that time, so it is no bound on it.
    if (conditionOf(job, 'Suspended') && record.startTime === oldRecord.startTime)
      this.#startedAfter = this.#env.clock.now();
    if (record.revision !== oldRecord.revision) checkTimeAccount(this.#env, job, record);
    if (!finalCondition(old)) this.#checkEnding();
    const layout = this.#layout;
    if (!layout) return;

    if (record.restarting && !oldRecord.restarting) this.#beginRestart(layout, record, oldRecord);
    else if (record.revision !== oldRecord.revision) this.#checkFailedPods(layout, record, oldRecord);
    if (isRestartingInPlace(oldRecord) && !record.restarting) this.#releaseKeptPods(record);
    for (const name of layout.namesIn(record.succeeded)) this.#succeeded.add(name);
    const isResumed = conditionOf(old, 'Suspended') && !conditionOf(job, 'Suspended') && !finalCondition(job);
    if (isResumed && layout.restartsAsWhole) this.#resumeAsWhole(layout);
    for (const entry of this.#pods.values()) this.#updateEntry(layout, entry, oldRecord);
    this.#checkActive(layout, old);
  }

  podChanged(change: ClusterChange<Pod>): void {
    const { object: pod, before, after } = change;
    const { clock, deletedByOthers, violated } = this.#env;
    const { name, uid, deletionTimestamp } = pod.metadata;
    const layout = this.#layout;
    if (!layout)
      return violated('pods come from the snapshot', `pod ${name} was created before the snapshot`);
    if (!before) this.#checkCreation(layout, pod);
    const entry = this.#pods.get(uid) ?? {
      name,
      pod,
      createdAt: clock.now(),
      isPresent: true,
      crashes: 0,
    };
    this.#pods.set(uid, Object.assign(entry, { pod, isPresent: after !== undefined }));
    if (!before) entry.wasMislabelled = isMislabelled(pod);
    if (!before) this.#updateEntry(layout, entry, recordOf(this.#job));

    const phase = pod.status?.phase;
    if (phase === 'Running') entry.hasRun = true;
    if (!deletionTimestamp && (phase === 'Succeeded' || phase === 'Failed')) entry.outcome = phase;
    entry.crashes = Math.max(entry.crashes, crashesOf(pod));
    if (!beginsDeletion(change)) return;
    if (deletedByOthers.has(uid)) entry.wasRemovedByOthers = true;
    // While its status is refused, a job that is past its deadline has its pods stopped on the strength of the time alone.
    else if (!entry.mayBeDeleted && !isMislabelled(pod) && !this.#supports('DeadlineExceeded'))
      violated(
        'a deletion is recorded first',
        `nothing stored calls for the deletion of pod ${name} (${uid})`,
      );
  }

  /** The pods of the present attempt, with those of initializers that it has inherited. */
  #current(): Entry[] {
    return [...this.#pods.values()].filter(({ isOfEarlierAttempt }) => !isOfEarlierAttempt);
  }

  #hasSucceeded(name: string): boolean {
    return this.#current().some((entry) => entry.name === name && entry.outcome === 'Succeeded');
  }

  #checkCreation(layout: Layout, pod: Stored<Pod>): void {
    const { violated, count } = this.#env;
    const { name } = pod.metadata;
    const group = layout.jobOf(name)?.group;
    const image = pod.spec?.containers[0]?.image;
    if (!group || group.image !== image)
      return violated('pods come from the snapshot', `it has no pod ${name} with the image ${image}`);
    if (finalCondition(this.#job))
      violated('a finished job stays finished', `pod ${name} was created after the end`);
    if (this.#succeeded.has(name))
      violated(
        group.isInitializer ? 'a finished initializer never reruns' : 'a recorded success never reruns',
        `pod ${name} was created again`,
      );

    // A replacement for a restart in place is created at once, and its wrapper waits. `checkProcesses` sees that it does.
    if (hasWrapper(pod) && isRestartingInPlace(recordOf(this.#job))) return;
    const old = [...this.#pods.values()].find(
      (entry) => entry.isOfEarlierAttempt && isLive(entry) && !entry.wasMislabelled,
    );
    if (old) violated('two attempts never overlap', `pod ${name} was created beside the earlier ${old.name}`);

    // A dependency that has been ready may have failed a moment ago, and it holds up only the first pod of a group.
    const current = this.#current();
    const hasStarted = current.some((entry) => group.pods.includes(entry.name));
    const awaited = layout.awaitedBy(group, (other, status) =>
      status === 'Complete'
        ? this.#hasSucceeded(other)
        : hasStarted || current.some((entry) => entry.name === other && entry.hasRun),
    );
    if (awaited)
      violated(
        'no pod comes before its dependencies',
        `pod ${name} was created before ${awaited.name} was ${awaited.status}`,
      );
    for (const { status } of group.dependsOn) count(`pods created once a dependency was ${status}`);
  }

  /** Notes what the job, as it is stored now, says about this pod. */
  #updateEntry(layout: Layout, entry: Entry, oldRecord: TrainingRecord): void {
    const job = this.#job;
    const record = recordOf(job);
    const isSuspended = conditionOf(job, 'Suspended') !== undefined;
    if (record.restarting && !this.#isKept(entry)) entry.isOfEarlierAttempt = true;

    // While its status is refused, a failed job is cleaned up on the strength of its record.
    const hasEnded = finalCondition(job) !== undefined || record.history?.at(-1)?.action === 'Fail';
    const isNew = (field: 'replacing' | 'removing') => isNewIn(field, layout, entry, record, oldRecord);
    if (isNew('replacing') && hasFailed(entry) && entry.isPresent && !entry.mayBeDeleted)
      entry.wasReplaced = true;
    if (entry.isOfEarlierAttempt || isSuspended || hasEnded || entry.wasReplaced || isNew('removing'))
      entry.mayBeDeleted = true;
  }

  #isKept({ name, outcome }: Entry): boolean {
    return this.#succeeded.has(name) && outcome === 'Succeeded';
  }

  /** Only a group that is complete can be kept. */
  #forgetSuccesses(layout: Layout, keeps: (group: Group) => boolean): void {
    for (const group of layout.groups) {
      if (keeps(group) && group.pods.every((name) => this.#succeeded.has(name))) continue;
      for (const name of group.pods) this.#succeeded.delete(name);
    }
  }

  /** A job that restarts as a whole needs all the ranks of an unfinished step after a resume. */
  #resumeAsWhole(layout: Layout): void {
    this.#forgetSuccesses(layout, () => true);
    for (const entry of this.#pods.values()) if (!this.#isKept(entry)) entry.isOfEarlierAttempt = true;
  }

  /** What the present attempt's pods can have led to. */
  #possibleActions(layout: Layout): string[] {
    // A pod that a restart in place has kept still shows the crashes of the attempts that it has outlasted.
    const current = this.#current().map((entry) => {
      const known = this.#processes.crashesOf(entry.pod).slice(0, entry.crashes);
      const earlier = known.filter(({ attempt }) => attempt < (entry.keptFor ?? 0));
      return { ...entry, crashes: entry.crashes - earlier.length };
    });
    const actions: string[] = jobFailureReasons(layout, current, this.#env.clock.now()).map((reason) =>
      actionFor(layout, reason),
    );
    const failed = layout.restartsAsWhole
      ? current.filter((entry) => hasFailed(entry) || entry.crashes > 0)
      : [];
    // The runtime's rules are asked for a Job that allows no retry, and for any Job once the restarts are used up.
    const hasNoRetry = ({ name }: Entry) =>
      layout.jobOf(name)?.group.backoffLimit === 0 || this.#restarts >= layout.restartLimit;
    if (layout.jobSet.failurePolicy && failed.some(hasNoRetry))
      actions.push(actionFor(layout, 'BackoffLimitExceeded'));
    const areAllFatal = failed.every(
      ({ outcome, pod, wasRemovedByOthers }) => outcome && !pod.status?.reason && !wasRemovedByOthers,
    );
    return failed.length === 0
      ? actions
      : [
          ...actions,
          'Restart',
          ...(areAllFatal && failed.every(({ crashes }) => !crashes) ? [] : ['RestartFree']),
        ];
  }

  /** Someone has asked for it, or a job with a failurePolicy has lost a pod while no operator ran. */
  #isBlamelessRestart(layout: Layout, record: TrainingRecord, old: TrainingRecord): boolean {
    const { action, reason, first } = record.history?.at(-1) ?? {};
    if (action !== 'RestartFree' || first) return false;
    if (reason === 'Requested') return record.served !== old.served;
    const hasLostPod = this.#current().some(
      ({ isPresent, wasRemovedByOthers }) => !isPresent && wasRemovedByOthers,
    );
    return reason === 'Deleted' && layout.jobSet.failurePolicy !== undefined && hasLostPod;
  }

  #beginRestart(layout: Layout, record: TrainingRecord, old: TrainingRecord): void {
    const { violated, count } = this.#env;
    const { action = '', reason } = record.history?.at(-1) ?? {};
    const isBlameless = this.#isBlamelessRestart(layout, record, old);
    if (!addsOneIncident(record, old) || !(isBlameless || this.#possibleActions(layout).includes(action)))
      violated(
        'each failure counts once',
        `incident ${record.incidents} (${reason}, ${action}) has no new cause`,
      );
    if (action === 'Restart') this.#restarts += 1;
    if (record.replacements !== this.#restarts)
      violated(
        'each failure counts once',
        `${record.replacements} restarts are counted, where ${this.#restarts} were due`,
      );
    if (this.#restarts > layout.restartLimit)
      violated(
        'limits on retries hold',
        `restart ${this.#restarts} began, where ${layout.restartLimit} are allowed`,
      );

    // Only a restart by the runtime's own failurePolicy runs the initializers again, as it does under JobSet.
    const isOwn = isBlameless || layout.restartsAsWhole;
    this.#forgetSuccesses(layout, (group) => isOwn && layout.runsOnce(group));
    count(isOwn ? "restarts of Muster's own" : 'restarts by a failurePolicy');
    if (isOwn && this.#succeeded.size > 0) count('initializers kept over a restart');
  }

  /** The pods at the barrier now belong to the next attempt, even one whose end the operator has not seen yet. */
  #releaseKeptPods({ incidents = 0 }: TrainingRecord): void {
    const newest = new Map([...this.#pods.values()].map((entry) => [entry.name, entry]));
    for (const entry of newest.values()) {
      if (!hasWrapper(entry.pod) || !entry.isOfEarlierAttempt || entry.outcome === 'Succeeded') continue;
      if (entry.pod.metadata.deletionTimestamp && !entry.wasRemovedByOthers) continue;
      Object.assign(entry, { isOfEarlierAttempt: false, mayBeDeleted: false, keptFor: incidents + 1 });
    }
    this.#env.count('restarts in place: ended');
  }

  #checkFailedPods(layout: Layout, record: TrainingRecord, old: TrainingRecord): void {
    const { violated, count } = this.#env;
    for (const job of layout.jobs) {
      const [counted, before] = [failedPodsOf(record, job), failedPodsOf(old, job)];
      const failed = podsOf(job, this.#current()).filter((entry) => isCounted(entry, job));
      // The operator may have missed a failed pod that was removed, but not one that it is about to replace.
      const seen = failed.filter(
        ({ name, isPresent, mayBeDeleted, wasRemovedByOthers, pod }) =>
          isPresent &&
          !mayBeDeleted &&
          !wasRemovedByOthers &&
          !pod.status?.reason &&
          layout.namesIn(record.replacing).includes(name) &&
          !layout.namesIn(old.replacing).includes(name),
      );
      const title = `${job.group.name}-${job.index}`;
      if (counted > failed.length || counted - before < seen.length)
        violated(
          'each failure counts once',
          `${title} has ${counted} failed pods counted, of ${failed.length}, and had ${before}`,
        );
      if (counted > job.group.backoffLimit)
        violated(
          'limits on retries hold',
          `${title} has replaced ${counted} pods, where ${job.group.backoffLimit} are allowed`,
        );
      if (counted > before) count('retries counted');
    }
  }

  /** Kueue gives a suspended job's quota to another once every `active` is 0. */
  #checkActive(layout: Layout, old: Job): void {
    const isIdle = (job: Job) =>
      conditionOf(job, 'Suspended') && job.status?.jobsStatus?.every(({ active }) => active === 0);
    const live = [...this.#pods.values()].find(
      (entry) => isLive(entry) && !entry.wasMislabelled && layout.jobOf(entry.name),
    );
    if (live && isIdle(this.#job) && !isIdle(old))
      this.#env.violated(
        'a job is active until its pods have stopped',
        `nothing is active, but pod ${live.name} has not stopped`,
      );
  }

  #checkEnding(): void {
    const ending = finalCondition(this.#job);
    if (!ending) return;
    this.#env.count(`jobs ended: ${ending.reason}`);
    if (!this.#supports(ending.reason))
      this.#env.violated(
        'a job ends for the reason that it gives',
        `the history does not support: ${ending.message}`,
      );
  }

  #supports(reason: string): boolean {
    const layout = this.#layout;
    if (reason === 'DeadlineExceeded')
      return (
        this.#env.clock.now() - this.#startedAfter >=
        (this.#job.spec?.activeDeadlineSeconds ?? Infinity) * 1000 - ROUNDING_MS
      );
    if (!layout) return false;
    if (reason === 'AllJobsCompleted') return layout.meetsSuccessPolicy((name) => this.#hasSucceeded(name));
    const actions = this.#possibleActions(layout);
    if (reason === 'ReachedMaxRestarts')
      return actions.includes('Restart') && this.#restarts >= layout.restartLimit;
    return actions.includes(reason === 'FailedJobs' ? reason : 'FailJobSet');
  }
}
