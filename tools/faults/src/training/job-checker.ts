import { isDeepStrictEqual } from 'node:util';
import type { ClusterChange } from '@muster/controller-runtime/sandbox';
import type { TrainingRecord } from '@muster/crd-schema';
import type { Stored } from '@muster/kube-client';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import type { TestEnv } from '../env/env.ts';
import { beginsDeletion } from '../env/history.ts';
import {
  conditionOf,
  finalCondition,
  groupsOf,
  type Job,
  type JobKind,
  namesIn,
  recordOf,
  replicaNames,
  RESTART_REQUESTED,
  restartsAsWhole,
} from './jobs.ts';

/** What has really happened to one pod. */
interface PodHistory {
  readonly name: string;
  pod: Stored<Pod>;
  isPresent: boolean;
  /** How it ended by itself, before anyone asked for its deletion. */
  outcome?: 'Succeeded' | 'Failed';
  wasRemovedByOthers?: boolean;
  /**
   * The stored job has accounted for the pod and calls for its deletion. Nothing that happens to it later may be
   * counted.
   */
  mayBeDeleted?: boolean;
  /** It belongs to an attempt that is over. */
  isOfEarlierAttempt?: boolean;
}

/** Checks the rules for one job, by uid. It uses the stored changes alone, and none of the controller's logic. */
export class JobChecker {
  readonly #env: TestEnv;
  readonly #jobKind: JobKind;
  readonly #pods = new Map<string, PodHistory>();
  /** Replicas that the record has named as succeeded, and that nothing since has required to run again. */
  readonly #succeeded = new Set<string>();
  #job: Job;
  #record: TrainingRecord;

  constructor(env: TestEnv, jobKind: JobKind, job: Job) {
    this.#env = env;
    this.#jobKind = jobKind;
    this.#job = job;
    this.#record = recordOf(job);
    this.jobChanged(job);
  }

  jobChanged(job: Job): void {
    const [old, oldRecord] = [this.#job, this.#record];
    const isSameRecord = isDeepStrictEqual(job.metadata.annotations, old.metadata.annotations);
    [this.#job, this.#record] = [job, isSameRecord ? oldRecord : recordOf(job)];

    if (finalCondition(old) && !isDeepStrictEqual(job.status, old.status))
      this.#env.violated('a finished job stays finished', `its status became ${JSON.stringify(job.status)}`);
    if (!finalCondition(old)) this.#checkEnding();
    if (this.#record.revision !== oldRecord.revision) this.#checkCounts(oldRecord);
    for (const entry of this.#pods.values()) this.#updateEntry(entry, oldRecord);

    for (const name of namesIn(this.#record.succeeded)) this.#succeeded.add(name);
    const replicas =
      this.#record.restarting || conditionOf(job, 'Suspended') ? [] : replicaNames(this.#jobKind, job);
    for (const name of this.#succeeded) if (!replicas.includes(name)) this.#succeeded.delete(name);
  }

  podChanged(change: ClusterChange<Pod>, isByOthers: boolean): void {
    const { object: pod, before, after } = change;
    const { name, uid, deletionTimestamp } = pod.metadata;
    const entry = this.#pods.get(uid) ?? { name, pod, isPresent: true };
    if (!before) this.#checkCreation(name);
    this.#pods.set(uid, Object.assign(entry, { pod, isPresent: after !== undefined }));
    if (!before) this.#updateEntry(entry, this.#record);

    const phase = pod.status?.phase;
    if (!deletionTimestamp && (phase === 'Succeeded' || phase === 'Failed')) entry.outcome = phase;
    if (!beginsDeletion(change)) return;
    if (isByOthers) entry.wasRemovedByOthers = true;
    else if (entry.mayBeDeleted) this.#env.count('pods deleted by the operator');
    else
      this.#env.violated(
        'a deletion is recorded first',
        `nothing stored calls for the deletion of pod ${name} (${uid})`,
      );
  }

  #checkCreation(name: string): void {
    const { violated } = this.#env;
    if (finalCondition(this.#job))
      violated('a finished job stays finished', `pod ${name} was created after the end`);
    if (this.#succeeded.has(name))
      violated('a recorded success never reruns', `pod ${name} was created again`);
    const old = [...this.#pods.values()].find(
      ({ isPresent, isOfEarlierAttempt }) => isPresent && isOfEarlierAttempt,
    );
    if (old) violated('two attempts never overlap', `pod ${name} was created beside the earlier ${old.name}`);
  }

  /** Notes what the job, as it is stored now, says about this pod. */
  #updateEntry(entry: PodHistory, oldRecord: TrainingRecord): void {
    const [job, record] = [this.#job, this.#record];
    const isSuspended = conditionOf(job, 'Suspended') !== undefined;
    if (record.restarting || (isSuspended && restartsAsWhole(job))) entry.isOfEarlierAttempt = true;
    const isCleanedUp = finalCondition(job) !== undefined && job.spec?.runPolicy?.cleanPodPolicy !== 'None';
    if (record.restarting || isSuspended || isCleanedUp || this.#isPendingDeletion(entry, oldRecord))
      entry.mayBeDeleted = true;
  }

  /**
   * The record names a pending deletion by index. That refers to the pod which had the index when the entry was added.
   */
  #isPendingDeletion(entry: PodHistory, oldRecord: TrainingRecord): boolean {
    const isNew = (field: 'replacing' | 'removing'): boolean =>
      namesIn(this.#record[field]).includes(entry.name) && !namesIn(oldRecord[field]).includes(entry.name);
    return (isNew('replacing') && isFailure(entry)) || isNew('removing');
  }

  #failures(): PodHistory[] {
    return [...this.#pods.values()].filter((entry) => !entry.mayBeDeleted && isFailure(entry));
  }

  #hasDeadline(): boolean {
    return this.#job.metadata.annotations?.['muster/startup-deadline'] !== undefined;
  }

  #checkCounts(old: TrainingRecord): void {
    const { violated } = this.#env;
    const record = this.#record;
    const incidents = (record.incidents ?? 0) - (old.incidents ?? 0);
    const reason = incidents > 0 ? record.history?.at(-1)?.reason : undefined;
    const failures = this.#failures();
    const isLate = reason === 'StartupDeadline' && this.#hasDeadline();
    const isRequested =
      reason === 'Requested' && this.#job.metadata.annotations?.[RESTART_REQUESTED] !== old.served;

    if (
      incidents < 0 ||
      incidents > 1 ||
      (incidents === 1 && failures.length === 0 && !isLate && !isRequested)
    )
      violated('each failure counts once', `incident ${record.incidents} (${reason}) has no new cause`);
    this.#checkRetries(old, failures, reason, isLate);
  }

  #checkRetries(
    old: TrainingRecord,
    failures: readonly PodHistory[],
    reason: string | undefined,
    isLate: boolean,
  ): void {
    const { violated, count } = this.#env;
    const record = this.#record;
    const retries = record.replacements - old.replacements;
    const failed = failures.filter(({ outcome }) => outcome === 'Failed');
    const isRestart = record.restarting && !old.restarting;
    const max = isRestart ? Number(failed.length > 0 || isLate) : failed.length;
    // The operator may have missed a failed pod that was removed, but not one that still exists.
    const seen = failed.filter((entry) => entry.isPresent && namesIn(record.replacing).includes(entry.name));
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
    const leads = replicaNames(this.#jobKind, this.#job, this.#jobKind.lead);
    const pods = [...this.#pods.values()];
    return leads.every((name) =>
      pods.some((entry) => entry.name === name && entry.outcome === 'Succeeded' && !entry.isOfEarlierAttempt),
    );
  }

  #hasFailed(message: string): boolean {
    const job = this.#job;
    const policy = groupsOf(this.#jobKind, job)[0]?.[1].restartPolicy;
    // If the job is suspended after the failure is recorded and before the status is written, the pod that ended the
    // job already counts as one that may be deleted.
    const isRecorded = this.#record.history?.at(-1)?.action === 'Fail';
    const failures = isRecorded ? [...this.#pods.values()].filter(isFailure) : this.#failures();
    if (message.includes('backoff limit'))
      return (
        this.#record.replacements + Math.max(failures.length, Number(this.#hasDeadline())) >
        (job.spec?.runPolicy?.backoffLimit ?? Infinity)
      );
    if (message.includes('startup deadline')) return this.#hasDeadline() && !restartsAsWhole(job);
    if (policy === 'Never') return !restartsAsWhole(job) && failures.length > 0;
    return (
      policy === 'ExitCode' &&
      failures.some(({ pod }) => pod.status?.containerStatuses?.[0]?.state?.terminated?.exitCode === 1)
    );
  }
}

/** The operator treats a pod that someone else deleted like one that failed. */
const isFailure = ({ outcome, wasRemovedByOthers }: PodHistory): boolean =>
  outcome === 'Failed' || wasRemovedByOthers === true;
