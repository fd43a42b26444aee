import { isDeepStrictEqual } from 'node:util';
import type { TrainingRecord } from '@muster/crd-schema';
import { isTerminating } from '@muster/labels';
import type { TestEnv } from '../env/env.ts';
import { hasWrapper } from '../wrapper/wrapped-container.ts';
import type { Causes } from './causes.ts';
import {
  annotationOf,
  asksForInPlace,
  conditionOf,
  finalCondition,
  groupsOf,
  isRestartingInPlace,
  type Job,
  type JobKind,
  podName,
  recordOf,
  replicaNames,
} from './jobs.ts';
import { isMislabelled, type PodHistory } from './pod-history.ts';

/** For this long an operator may still act on the spec as it was. */
const STALE_MS = 30_000;

/** Why a job that asks to restart in place may re-create all its pods, with the incident's words for each. */
const FALLBACKS = [
  ['no command', /has no command/],
  ['no wrapper', /without the wrapper/],
  ['an older spec', /spec has changed/],
  ['no pod to keep', /none of them can be kept/],
  ['the strategy was switched off', /no longer asks/],
  ['a replacement failed', /^the new pod/],
  ['the barrier was not reached', /^after \d+ s/],
  ['attempts kept failing', /attempts in a row/],
  ['a pod is ahead of the record', /already run attempt/],
] as const;

/** Follows one job's pods through its restarts in place, and checks that the healthy ones are kept. */
export class KeptPods {
  readonly #env: TestEnv;
  readonly #jobKind: JobKind;
  readonly #causes: Causes;
  readonly #pods: ReadonlyMap<string, PodHistory>;
  readonly #wereDue = new WeakSet<PodHistory>();
  #specChangedAt = -Infinity;

  constructor(env: TestEnv, jobKind: JobKind, causes: Causes, pods: ReadonlyMap<string, PodHistory>) {
    this.#env = env;
    this.#jobKind = jobKind;
    this.#causes = causes;
    this.#pods = pods;
  }

  jobChanged(job: Job, old: Job, oldRecord: TrainingRecord): void {
    const record = recordOf(job);
    if (!isDeepStrictEqual(groupsOf(this.#jobKind, job), groupsOf(this.#jobKind, old)))
      this.#specChangedAt = this.#env.clock.now();
    if (!isDeepStrictEqual(job.status?.replicaStatuses, old.status?.replicaStatuses)) this.#noteRunning(job);
    if (record.restarting && !oldRecord.restarting) this.#begin(record);
    if (
      record.restarting &&
      !isRestartingInPlace(record) &&
      (!oldRecord.restarting || isRestartingInPlace(oldRecord))
    )
      this.#checkFallback(job, record);
    if (isRestartingInPlace(oldRecord) && !record.restarting) this.#release(record);
  }

  podCreated(entry: PodHistory, job: Job): void {
    for (const other of this.#pods.values()) if (other.name === entry.name) other.mayBeKept = false;
    entry.mayBeKept = isRestartingInPlace(recordOf(job));
    if (entry.mayBeKept) this.#env.count('pods replaced at the barrier');
  }

  podDeleted(entry: PodHistory, job: Job): void {
    const { pod, name, mayBeKept } = entry;
    entry.mayBeKept = false;
    this.#env.count('pods deleted by the operator');
    if (mayBeKept && isRestartingInPlace(recordOf(job)) && !this.#mustGo(entry, job))
      this.#env.violated('healthy pods are kept', `pod ${name} (${pod.metadata.uid}) was deleted`);
  }

  #noteRunning(job: Job): void {
    const names = groupsOf(this.#jobKind, job)
      .filter(([type, { replicas }]) => job.status?.replicaStatuses?.[type]?.active === replicas)
      .flatMap(([type]) => replicaNames(this.#jobKind, job, type));
    for (const entry of this.#pods.values())
      if (names.includes(entry.name) && entry.pod.status?.phase === 'Running') entry.isKnownToRun = true;
  }

  #begin(record: TrainingRecord): void {
    if (isRestartingInPlace(record)) this.#env.count('restarts in place: begun');
    for (const entry of this.#pods.values()) {
      const { pod, outcome, isPresent, mayBeDeleted } = entry;
      entry.mayBeKept = hasWrapper(pod) && !outcome && isPresent && !isTerminating(pod);
      // A suspension that is already over may have left pods that were not yet deleted. Those may stay or go.
      if (mayBeDeleted) this.#wereDue.add(entry);
    }
  }

  #checkFallback(job: Job, record: TrainingRecord): void {
    const { recreatedBecause: reason, attempt } = record.history?.at(-1) ?? {};
    if (reason)
      this.#env.count(`pods re-created: ${FALLBACKS.find(([, words]) => words.test(reason))?.[0] ?? reason}`);
    // A suspension has deleted the pods anyway.
    else if (asksForInPlace(job) && !conditionOf(job, 'Suspended'))
      this.#env.violated(
        'healthy pods are kept',
        `incident ${attempt} does not say why it re-creates the pods`,
      );
  }

  /**
   * The pods at the barrier now belong to the next attempt. That includes one which has just ended or been deleted,
   * because the operator may not have seen that yet.
   */
  #release({ incidents = 0 }: TrainingRecord): void {
    const kept = [...this.#pods.values()].filter((entry) => entry.mayBeKept && entry.outcome !== 'Succeeded');
    for (const entry of kept)
      Object.assign(entry, {
        mayBeKept: false,
        mayBeDeleted: false,
        isOfEarlierAttempt: false,
        wasRestarted: false,
        keptFor: incidents + 1,
      });
    if (kept.length > 0) this.#env.count('restarts in place: ended');
  }

  /** The reasons that docs/restart-in-place.md gives for replacing a single pod, and those that end any pod. */
  #mustGo(entry: PodHistory, job: Job): boolean {
    const { pod, outcome, createdAt, isKnownToRun } = entry;
    const isAvoided =
      annotationOf(job, 'avoid-node-after') !== undefined &&
      (recordOf(job).nodes ?? []).some(({ name }) => name === pod.spec?.nodeName);
    return (
      outcome !== undefined ||
      !isKnownToRun ||
      this.#wereDue.has(entry) ||
      (job.kind === 'XGBoostJob' && entry.name === podName('Master', 0)) ||
      isAvoided ||
      isMislabelled(pod) ||
      this.#causes.mayBeLost(entry) ||
      this.#specChangedAt > createdAt - STALE_MS ||
      (finalCondition(job) ?? conditionOf(job, 'Suspended')) !== undefined ||
      job.spec?.runPolicy?.suspend === true
    );
  }
}
