import { isDeepStrictEqual } from 'node:util';
import type { TrainingRecord } from '@muster/crd-schema';
import type { Stored } from '@muster/kube-client';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import { beginsDeletion, type Change } from '../stage/history.ts';
import type { Stage } from '../stage/stage.ts';
import {
  conditionOf,
  endingOf,
  groupsOf,
  type Job,
  namesIn,
  recordOf,
  RESTART_REQUESTED,
  restartsAsOne,
  type Shape,
  slotsOf,
} from './jobs.ts';

/** What has really happened to one pod. */
interface Life {
  readonly name: string;
  pod: Stored<Pod>;
  isPresent: boolean;
  /** How it ended by itself, before anyone asked for its deletion. */
  outcome?: 'Succeeded' | 'Failed';
  wasRemovedByOthers?: boolean;
  /** The stored job has accounted for it and says that it is to go. Nothing that it does may count any more. */
  isCondemned?: boolean;
  /** It belongs to an attempt that is over. */
  isPast?: boolean;
}

/** The referee's view of one job, by uid. It goes by stored changes alone, and uses none of the controller's logic. */
export class CaseFile {
  readonly #stage: Stage;
  readonly #shape: Shape;
  readonly #lives = new Map<string, Life>();
  /** Replicas that the record has named as succeeded, and that nothing since has called to run again. */
  readonly #done = new Set<string>();
  #job: Job;
  #record: TrainingRecord;

  constructor(stage: Stage, shape: Shape, job: Job) {
    this.#stage = stage;
    this.#shape = shape;
    this.#job = job;
    this.#record = recordOf(job);
    this.jobChanged(job);
  }

  jobChanged(job: Job): void {
    const [old, oldRecord] = [this.#job, this.#record];
    const isSameRecord = isDeepStrictEqual(job.metadata.annotations, old.metadata.annotations);
    [this.#job, this.#record] = [job, isSameRecord ? oldRecord : recordOf(job)];

    if (endingOf(old) && !isDeepStrictEqual(job.status, old.status))
      this.#stage.violated(
        'a finished job stays finished',
        `its status became ${JSON.stringify(job.status)}`,
      );
    if (!endingOf(old)) this.#judgeEnding();
    if (this.#record.revision !== oldRecord.revision) this.#judgeCounts(oldRecord);
    for (const life of this.#lives.values()) this.#sentence(life, oldRecord);

    for (const name of namesIn(this.#record.succeeded)) this.#done.add(name);
    const slots = this.#record.restarting || conditionOf(job, 'Suspended') ? [] : slotsOf(this.#shape, job);
    for (const name of this.#done) if (!slots.includes(name)) this.#done.delete(name);
  }

  podChanged(change: Change<Pod>, isByOthers: boolean): void {
    const { object: pod, before, after } = change;
    const { name, uid, deletionTimestamp } = pod.metadata;
    const life = this.#lives.get(uid) ?? { name, pod, isPresent: true };
    if (!before) this.#judgeCreation(name);
    this.#lives.set(uid, Object.assign(life, { pod, isPresent: after !== undefined }));
    if (!before) this.#sentence(life, this.#record);

    const phase = pod.status?.phase;
    if (!deletionTimestamp && (phase === 'Succeeded' || phase === 'Failed')) life.outcome = phase;
    if (!beginsDeletion(change)) return;
    if (isByOthers) life.wasRemovedByOthers = true;
    else if (life.isCondemned) this.#stage.tally('pods deleted by the operator');
    else
      this.#stage.violated(
        'the record comes before the deletion',
        `nothing stored says that pod ${name} (${uid}) is to go`,
      );
  }

  #judgeCreation(name: string): void {
    const { violated } = this.#stage;
    if (endingOf(this.#job))
      violated('a finished job stays finished', `pod ${name} was created after the end`);
    if (this.#done.has(name)) violated('a recorded success never reruns', `pod ${name} was created again`);
    const old = [...this.#lives.values()].find(({ isPresent, isPast }) => isPresent && isPast);
    if (old) violated('two attempts never overlap', `pod ${name} was created beside the earlier ${old.name}`);
  }

  /** Marks what the job, as it is stored now, says of this pod. */
  #sentence(life: Life, oldRecord: TrainingRecord): void {
    const [job, record] = [this.#job, this.#record];
    const isSuspended = conditionOf(job, 'Suspended') !== undefined;
    if (record.restarting || (isSuspended && restartsAsOne(job))) life.isPast = true;
    const isCleanedUp = endingOf(job) !== undefined && job.spec?.runPolicy?.cleanPodPolicy !== 'None';
    if (record.restarting || isSuspended || isCleanedUp || this.#isMarked(life, oldRecord))
      life.isCondemned = true;
  }

  /** A mark names an index. It is about the pods that had the name when it was made. */
  #isMarked(life: Life, oldRecord: TrainingRecord): boolean {
    const isNew = (field: 'replacing' | 'removing'): boolean =>
      namesIn(this.#record[field]).includes(life.name) && !namesIn(oldRecord[field]).includes(life.name);
    return (isNew('replacing') && isTroubled(life)) || isNew('removing');
  }

  #troubles(): Life[] {
    return [...this.#lives.values()].filter((life) => !life.isCondemned && isTroubled(life));
  }

  #hasDeadline(): boolean {
    return this.#job.metadata.annotations?.['muster/startup-deadline'] !== undefined;
  }

  #judgeCounts(old: TrainingRecord): void {
    const { violated } = this.#stage;
    const record = this.#record;
    const incidents = (record.incidents ?? 0) - (old.incidents ?? 0);
    const reason = incidents > 0 ? record.history?.at(-1)?.reason : undefined;
    const troubles = this.#troubles();
    const isLate = reason === 'StartupDeadline' && this.#hasDeadline();
    const isAsked =
      reason === 'Requested' && this.#job.metadata.annotations?.[RESTART_REQUESTED] !== old.served;

    if (incidents < 0 || incidents > 1 || (incidents === 1 && troubles.length === 0 && !isLate && !isAsked))
      violated('each failure counts once', `incident ${record.incidents} (${reason}) has no new cause`);
    this.#judgeRetries(old, troubles, reason, isLate);
  }

  #judgeRetries(
    old: TrainingRecord,
    troubles: readonly Life[],
    reason: string | undefined,
    isLate: boolean,
  ): void {
    const { violated, tally } = this.#stage;
    const record = this.#record;
    const retries = record.replacements - old.replacements;
    const failed = troubles.filter(({ outcome }) => outcome === 'Failed');
    const isRestart = record.restarting && !old.restarting;
    const most = isRestart ? Number(failed.length > 0 || isLate) : failed.length;
    // A failed pod that is still there cannot have been missed.
    const seen = failed.filter((life) => life.isPresent && namesIn(record.replacing).includes(life.name));
    const least = isRestart
      ? Number(reason === 'Error' && troubles.every(({ isPresent, outcome }) => isPresent && outcome))
      : seen.length;
    if (retries > most || retries < least)
      violated(
        'each failure counts once',
        `${retries} retries were used, where ${least} to ${most} were due`,
      );
    if (retries > 0) tally('retries counted');
    if (isRestart) tally('whole-job restarts');
  }

  #judgeEnding(): void {
    const ending = endingOf(this.#job);
    if (!ending) return;
    this.#stage.tally(`jobs ${ending.type.toLowerCase()}`);
    const isTrue = ending.type === 'Succeeded' ? this.#hasSucceeded() : this.#hasFailed(ending.message ?? '');
    if (!isTrue)
      this.#stage.violated(
        'a job ends for a true reason',
        `the history does not bear out: ${ending.message}`,
      );
  }

  #hasSucceeded(): boolean {
    const leads = slotsOf(this.#shape, this.#job, this.#shape.lead);
    const lives = [...this.#lives.values()];
    return leads.every((name) =>
      lives.some((life) => life.name === name && life.outcome === 'Succeeded' && !life.isPast),
    );
  }

  #hasFailed(message: string): boolean {
    const job = this.#job;
    const policy = groupsOf(this.#shape, job)[0]?.[1].restartPolicy;
    // A suspension between the record and the status condemns the very pod that ends the job.
    const isRecorded = this.#record.history?.at(-1)?.action === 'Fail';
    const troubles = isRecorded ? [...this.#lives.values()].filter(isTroubled) : this.#troubles();
    if (message.includes('backoff limit'))
      return (
        this.#record.replacements + Math.max(troubles.length, Number(this.#hasDeadline())) >
        (job.spec?.runPolicy?.backoffLimit ?? Infinity)
      );
    if (message.includes('startup deadline')) return this.#hasDeadline() && !restartsAsOne(job);
    if (policy === 'Never') return !restartsAsOne(job) && troubles.length > 0;
    return (
      policy === 'ExitCode' &&
      troubles.some(({ pod }) => pod.status?.containerStatuses?.[0]?.state?.terminated?.exitCode === 1)
    );
  }
}

const isTroubled = ({ outcome, wasRemovedByOthers }: Life): boolean =>
  outcome === 'Failed' || wasRemovedByOthers === true;
