import { isDeepStrictEqual } from 'node:util';
import type { ClusterChange } from '@muster/controller-runtime/sandbox';
import type { TrainingRecord } from '@muster/crd-schema';
import type { Stored } from '@muster/kube-client';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import type { TestEnv } from '../env/env.ts';
import { beginsDeletion } from '../env/history.ts';
import type { FaultyNode } from '../env/node.ts';
import { hasWrapper } from '../wrapper/wrapped-container.ts';
import { Causes } from './causes.ts';
import {
  annotationOf,
  conditionOf,
  finalCondition,
  isRestartingInPlace,
  type Job,
  type JobKind,
  namesIn,
  namesThatMustSucceed,
  recordOf,
  replicaNames,
  restartsAsWhole,
} from './jobs.ts';
import { KeptPods } from './kept-pods.ts';
import {
  consequenceOf,
  crashesOf,
  endsOnDeletion,
  isMislabelled,
  phaseOf,
  type PodHistory,
} from './pod-history.ts';
import { checkTimeAccount } from './time-account.ts';

/** An operator notices a restore when it next opens a watch, which a back-off and a frozen process can both delay. */
const NOTICED_WITHIN_MS = 40_000;

/** Checks the rules for one job, by uid. It uses the stored changes alone, and none of the controller's logic. */
export class JobChecker {
  readonly #env: TestEnv;
  readonly #jobKind: JobKind;
  readonly #causes: Causes;
  readonly #kept: KeptPods;
  readonly #pods = new Map<string, PodHistory>();
  /** Replicas that the record has named as succeeded, and that nothing since has required to run again. */
  readonly #succeeded = new Set<string>();
  /** Every record that was stored, by revision. */
  readonly #records = new Map<number, TrainingRecord>();
  /** The checker that saw the changes which a restore of etcd has undone. */
  #lost: JobChecker | undefined;
  #restoredAt = -Infinity;
  #incidentsInPlace = 0;
  #job: Job;
  /** The job as it was when its failure was recorded. Its annotations may change before its status says so. */
  #failedJob: Job | undefined;
  #record: TrainingRecord;

  constructor(env: TestEnv, jobKind: JobKind, node: FaultyNode, job: Job) {
    this.#env = env;
    this.#jobKind = jobKind;
    this.#causes = new Causes(env, node, () => this.#failedJob ?? this.#job);
    this.#kept = new KeptPods(env, jobKind, this.#causes, this.#pods);
    this.#job = job;
    this.#record = recordOf(job);
    this.jobChanged(job);
  }

  /** After a restore of etcd. To an operator that lives on, the pods that went with it have been deleted. */
  continueFrom(lost: JobChecker): void {
    this.#lost = lost;
    this.#restoredAt = this.#env.clock.now();
    for (const [uid, entry] of lost.#pods)
      if (!this.#pods.has(uid))
        this.#pods.set(uid, { ...entry, isPresent: false, wasRemovedByOthers: true, mayBeDeleted: false });
  }

  jobChanged(job: Job): void {
    const old = this.#job;
    const isSameRecord = isDeepStrictEqual(job.metadata.annotations, old.metadata.annotations);
    const record = isSameRecord ? this.#record : recordOf(job);
    this.#acceptRemembered(record);
    const oldRecord = this.#record;
    [this.#job, this.#record] = [job, record];
    this.#records.set(record.revision, record);
    this.#failedJob = record.history?.at(-1)?.action === 'Fail' ? (this.#failedJob ?? job) : undefined;

    if (finalCondition(old) && !isDeepStrictEqual(job.status, old.status))
      this.#env.violated('a finished job stays finished', `its status became ${JSON.stringify(job.status)}`);
    if (!finalCondition(old)) this.#checkEnding();
    if (this.#record.revision !== oldRecord.revision) this.#checkCounts(oldRecord);
    if (!isSameRecord) checkTimeAccount(this.#env, job, record);
    this.#kept.jobChanged(job, old, oldRecord);
    for (const entry of this.#pods.values()) this.#updateEntry(entry, oldRecord);

    for (const name of namesIn(this.#record.succeeded)) this.#succeeded.add(name);
    const replicas =
      this.#record.restarting || conditionOf(job, 'Suspended') ? [] : replicaNames(this.#jobKind, job);
    for (const name of this.#succeeded) if (!replicas.includes(name)) this.#succeeded.delete(name);
  }

  podChanged(change: ClusterChange<Pod>): void {
    const { object: pod, before, after } = change;
    const { clock, deletedByOthers } = this.#env;
    const { name, uid, deletionTimestamp } = pod.metadata;
    const entry = this.#pods.get(uid) ?? { name, pod, createdAt: clock.now(), isPresent: true, crashes: 0 };
    if (!before && !this.#mayFollowLostRecord()) this.#checkCreation(pod);
    this.#pods.set(uid, Object.assign(entry, { pod, isPresent: after !== undefined }));
    if (!before) entry.wasMislabelled = isMislabelled(pod);
    if (!before) this.#kept.podCreated(entry, this.#job);
    if (!before) this.#updateEntry(entry, this.#record);

    const phase = phaseOf(pod);
    if (!deletionTimestamp && (phase === 'Succeeded' || phase === 'Failed')) entry.outcome = phase;
    entry.crashes = Math.max(entry.crashes, crashesOf(pod));
    if (!beginsDeletion(change)) return;
    if (deletedByOthers.has(uid) || this.#isDueByLostChanges(entry)) entry.wasRemovedByOthers = true;
    else if (entry.mayBeDeleted || isMislabelled(pod)) this.#kept.podDeleted(entry, this.#job);
    else
      this.#env.violated(
        'a deletion is recorded first',
        `nothing stored calls for the deletion of pod ${name} (${uid})`,
      );
  }

  /**
   * A restore that raises etcd's revision looks to an operator like an erased record, so it writes back the one that it
   * remembers. What the lost changes had established then holds again.
   */
  #acceptRemembered(next: TrainingRecord): void {
    const lost = this.#lost;
    const remembered = lost && lost.#records.get(next.revision - 1);
    if (!lost || !remembered || remembered.revision <= this.#record.revision) return;
    this.#env.count('records written back after a restore');
    this.#record = remembered;
    this.#incidentsInPlace = 0;
    // A suspension ends an attempt too, but it is in the status, which is not written back.
    const hasRestarted = [...lost.#records.values()].some(
      ({ revision, restarting }) => restarting && revision <= remembered.revision,
    );
    for (const [uid, { pod, isPresent, ...known }] of lost.#pods) {
      const entry = this.#pods.get(uid);
      if (!entry?.isPresent) continue;
      const isOfEarlierAttempt = entry.isOfEarlierAttempt || (hasRestarted && known.isOfEarlierAttempt);
      Object.assign(entry, known, { outcome: entry.outcome ?? known.outcome, isOfEarlierAttempt });
    }
    this.#succeeded.clear();
  }

  /** The checker of the lost changes, for as long as an operator may not have noticed the restore. */
  #recentlyLost(): JobChecker | undefined {
    return this.#env.clock.now() - this.#restoredAt < NOTICED_WITHIN_MS ? this.#lost : undefined;
  }

  /** Until it has noticed a restore, an operator carries out what the lost record called for. */
  #mayFollowLostRecord(): boolean {
    const lost = this.#recentlyLost();
    return lost !== undefined && lost.#record.revision > this.#record.revision;
  }

  /** Whether the job had finished with a time to live, in the stored changes or in those just lost to a restore. */
  get mayHaveExpired(): boolean {
    const lost = this.#recentlyLost();
    return [this.#job, ...(lost ? [lost.#job] : [])].some(
      (job) => finalCondition(job) && job.spec?.runPolicy?.ttlSecondsAfterFinished !== undefined,
    );
  }

  /** To the restored job, such a deletion is like one by someone else. */
  #isDueByLostChanges({ pod, mayBeDeleted }: PodHistory): boolean {
    const lost = this.#recentlyLost();
    return lost !== undefined && !mayBeDeleted && lost.#pods.get(pod.metadata.uid)?.mayBeDeleted === true;
  }

  #checkCreation(pod: Stored<Pod>): void {
    const { name } = pod.metadata;
    const { violated } = this.#env;
    if (finalCondition(this.#job))
      violated('a finished job stays finished', `pod ${name} was created after the end`);
    if (this.#succeeded.has(name))
      violated('a recorded success never reruns', `pod ${name} was created again`);
    // A replacement for a restart in place is created at once, and its wrapper waits. `checkProcesses` sees that it does.
    if (hasWrapper(pod) && isRestartingInPlace(this.#record)) return;
    const old = [...this.#pods.values()].find(
      (entry) => entry.isPresent && entry.isOfEarlierAttempt && !entry.wasMislabelled,
    );
    if (old) violated('two attempts never overlap', `pod ${name} was created beside the earlier ${old.name}`);
  }

  /** Notes what the job, as it is stored now, says about this pod. */
  #updateEntry(entry: PodHistory, oldRecord: TrainingRecord): void {
    const [job, record] = [this.#job, this.#record];
    const isSuspended = conditionOf(job, 'Suspended') !== undefined;
    if (record.restarting) entry.wasRestarted = true;
    // A suspension ends an attempt only in a job that restarts as a whole, which a user can switch off.
    if (entry.wasRestarted || (isSuspended && restartsAsWhole(job))) entry.isOfEarlierAttempt = true;
    else if (!restartsAsWhole(job)) entry.isOfEarlierAttempt = false;
    // While its status is refused, a failed job is cleaned up on the strength of its record.
    const hasEnded = finalCondition(job) !== undefined || record.history?.at(-1)?.action === 'Fail';
    // The kubelet cannot stop a pod that has no node.
    const cannotBeStopped = stopsPods(job, record) && !entry.pod.spec?.nodeName;
    const isCleanedUp = hasEnded && (job.spec?.runPolicy?.cleanPodPolicy !== 'None' || cannotBeStopped);
    if (record.restarting || isSuspended || isCleanedUp || this.#isPendingDeletion(entry, oldRecord))
      entry.mayBeDeleted = true;
  }

  /**
   * The record names a pending deletion by index. That refers to the pod which had the index when the entry was added.
   */
  #isPendingDeletion(entry: PodHistory, oldRecord: TrainingRecord): boolean {
    // While the record is refused, an entry outlives its pod. It is renewed for the replacement by a later `newestGoing`.
    const { creationTimestamp = '' } = entry.pod.metadata;
    const isRenewed =
      oldRecord.newestGoing < creationTimestamp && creationTimestamp <= this.#record.newestGoing;
    const isNew = (field: 'replacing' | 'removing'): boolean =>
      namesIn(this.#record[field]).includes(entry.name) &&
      (isRenewed || !namesIn(oldRecord[field]).includes(entry.name));
    return (isNew('replacing') && this.#causes.isFailure(entry)) || isNew('removing');
  }

  /** The pods that the stored job has not yet accounted for. */
  #current(): PodHistory[] {
    return [...this.#pods.values()].filter(({ mayBeDeleted }) => !mayBeDeleted);
  }

  /** A crash restarts every container of its pod, and each counts. */
  #crashes(): number {
    return [...this.#pods.values()].reduce(
      (sum, { pod, crashes }) => sum + crashes * (pod.spec?.containers.length ?? 1),
      0,
    );
  }

  #checkCounts(old: TrainingRecord): void {
    const { violated, count } = this.#env;
    const record = this.#record;
    const incidents = (record.incidents ?? 0) - (old.incidents ?? 0);
    const { reason, inPlace, error, repeats } = (incidents > 0 && record.history?.at(-1)) || {};
    const failures = this.#current().filter((entry) => this.#causes.isFailure(entry));
    const isOfAttempt = this.#causes.endsAttempt(reason, this.#current());
    const isRequested = reason === 'Requested' && annotationOf(this.#job, 'restart-requested') !== old.served;
    const hasCause = inPlace
      ? ++this.#incidentsInPlace <= [...this.#pods.values()].reduce((sum, { crashes }) => sum + crashes, 0)
      : failures.length > 0 || isOfAttempt || isRequested || this.#isEndedByCrashes();

    if (incidents < 0 || incidents > 1 || (incidents === 1 && !hasCause))
      violated('each failure counts once', `incident ${record.incidents} (${reason}) has no new cause`);
    if (error) count('errors found in logs');
    if (repeats) count('identical failures');
    if (reason) count(`incidents: ${inPlace ? 'a crash in place' : reason}`);
    this.#checkRetries(old, failures, reason, isOfAttempt);
  }

  /** Containers that the kubelet restarts count against `backoffLimit`, although no pod is replaced. */
  #isEndedByCrashes(): boolean {
    return this.#record.history?.at(-1)?.action === 'Fail' && this.#crashes() > 0;
  }

  #checkRetries(
    old: TrainingRecord,
    failures: readonly PodHistory[],
    reason: string | undefined,
    isOfAttempt: boolean,
  ): void {
    const { violated, count } = this.#env;
    const record = this.#record;
    const retries = record.replacements - old.replacements;
    const failed = failures.filter(
      (entry) => entry.outcome === 'Failed' && consequenceOf(this.#job, entry) !== 'RestartFree',
    );
    const isRestart = record.restarting && !old.restarting;
    const hasCrashed = failures.some((entry) => this.#causes.newCrashes(entry).length > 0);
    const max = isRestart ? Number(failed.length > 0 || hasCrashed || isOfAttempt) : failed.length;
    // The operator may have missed a failed pod that was removed, but not one that still exists.
    const seen = failed.filter(
      (entry) =>
        entry.isPresent &&
        !entry.wasRemovedByOthers &&
        !this.#causes.mayBeLost(entry) &&
        namesIn(record.replacing).includes(entry.name),
    );
    const min = isRestart
      ? Number(reason === 'Error' && failures.every(({ isPresent, outcome }) => isPresent && outcome))
      : seen.length;
    if (retries > max || retries < min)
      violated('each failure counts once', `${retries} retries were used, where ${min} to ${max} were due`);
    if (retries > 0) count('retries counted');
    if (isRestart) count('whole-job restarts');
  }

  #checkEnding(): void {
    const ending = finalCondition(this.#job);
    if (!ending) return;
    this.#env.count(`jobs ${ending.type.toLowerCase()}`);
    const isSupported =
      ending.type === 'Succeeded' ? this.#hasSucceeded() : this.#hasFailed(ending.message ?? '');
    if (!isSupported)
      this.#env.violated(
        'a job ends for the reason that it gives',
        `the history does not support: ${ending.message}`,
      );
  }

  #hasSucceeded(): boolean {
    const pods = [...this.#pods.values()];
    return namesThatMustSucceed(this.#jobKind, this.#job).every((name) =>
      pods.some((entry) => entry.name === name && entry.outcome === 'Succeeded' && !entry.isOfEarlierAttempt),
    );
  }

  #hasFailed(message: string): boolean {
    const job = this.#failedJob ?? this.#job;
    // If the job is suspended after the failure is recorded and before the status is written, the pod that ended the
    // job already counts as one that may be deleted.
    const isRecorded = this.#record.history?.at(-1)?.action === 'Fail';
    const pods = isRecorded ? [...this.#pods.values()] : this.#current();
    const failures = pods.filter((entry) => this.#causes.isFailure(entry));
    const isLate = this.#causes.endsAttempt('StartupDeadline', pods);
    const isStalled = this.#causes.endsAttempt('Stalled', pods);
    if (message.includes('the same error'))
      return this.#causes.reachIdenticalFailureLimit([...this.#pods.values()]);
    if (message.includes('backoff limit')) {
      const limit = job.spec?.runPolicy?.backoffLimit ?? Infinity;
      const crashes = restartsAsWhole(job) ? 0 : this.#crashes();
      const due = Math.max(failures.length, Number(isLate || isStalled));
      return (crashes > 0 && crashes >= limit) || this.#record.replacements + crashes + due > limit;
    }
    if (message.includes('startup deadline')) return isLate && !restartsAsWhole(job);
    if (message.includes('no replica has written')) return isStalled && !restartsAsWhole(job);
    return failures.some(
      (entry) =>
        (entry.outcome === 'Failed' && consequenceOf(job, entry) === 'Fail') ||
        (hasWrapper(entry.pod) &&
          this.#causes.newCrashes(entry).some((code) => consequenceOf(job, entry, code) === 'Fail')) ||
        (entry.wasRemovedByOthers && endsOnDeletion(job)),
    );
  }
}

function stopsPods(job: Job, { history }: TrainingRecord): boolean {
  return !!history?.at(-1)?.stopsPods || !!finalCondition(job)?.message?.endsWith('pods are stopped.');
}
