import type { TestEnv } from '../env/env.ts';
import { CRASH_EXIT_CODE } from '../env/kubelet.ts';
import type { FaultyNode } from '../env/node.ts';
import { hasWrapper } from '../wrapper/wrapped-container.ts';
import { annotationOf, type Job, restartsAsWhole, stallActionOf } from './jobs.ts';
import { exitCodeOf, type PodHistory } from './pod-history.ts';
import { IDENTICAL_FAILURE_LIMIT, LOST_NODE_GRACE_MS, STALL_TIMEOUT_MS } from './random-job.ts';

/** Kubernetes stores times in whole seconds. */
const ROUNDING_MS = 1000;
/** For this long an operator may still act on its last read of a node that has come back. */
const STALE_MS = 30_000;

/** What may rightly be taken for a failure of one job, by what has really happened to its pods and its node. */
export class Causes {
  readonly #env: TestEnv;
  readonly #node: FaultyNode;
  /** The job as it is stored now. */
  readonly #job: () => Job;

  constructor(env: TestEnv, node: FaultyNode, job: () => Job) {
    this.#env = env;
    this.#node = node;
    this.#job = job;
  }

  /**
   * A pod that someone else deleted is treated like one that failed. A crash replaces pods only in a whole-job restart,
   * or if it leaves a wrapper waiting.
   */
  isFailure(entry: PodHistory): boolean {
    const { outcome, wasRemovedByOthers = false, pod } = entry;
    return (
      outcome === 'Failed' ||
      wasRemovedByOthers ||
      (this.newCrashes(entry).length > 0 && (restartsAsWhole(this.#job()) || hasWrapper(pod))) ||
      this.mayBeLost(entry)
    );
  }

  /** The exit codes of the crashes that a pod's status has shown, without those of attempts that it has outlasted. */
  newCrashes({ pod, crashes, keptFor = 0 }: Pick<PodHistory, 'pod' | 'crashes' | 'keptFor'>): number[] {
    const known = this.#node.processes.crashesOf(pod);
    return Array.from({ length: crashes }, (_, index) => known[index])
      .filter((crash) => (crash?.attempt ?? 0) >= keptFor)
      .map((crash) => crash?.exitCode ?? CRASH_EXIT_CODE);
  }

  mayBeLost({ createdAt }: PodHistory): boolean {
    return (
      annotationOf(this.#job(), 'lost-node-grace') !== undefined &&
      this.#node.outages.some(
        ({ from, until = this.#env.clock.now() }) =>
          until - from >= LOST_NODE_GRACE_MS - ROUNDING_MS && createdAt <= until + STALE_MS,
      )
    );
  }

  /** Whether `reason` is one that concerns the attempt as a whole, and these pods of the attempt support it. */
  endsAttempt(reason: string | undefined, pods: readonly PodHistory[]): boolean {
    if (reason === 'StartupDeadline') return annotationOf(this.#job(), 'startup-deadline') !== undefined;
    return reason === 'Stalled' && stallActionOf(this.#job()) === 'fail' && this.#isStalled(pods);
  }

  /** Whether these pods have failed with one exit code as often as the job allows. All of their logs say the same. */
  reachIdenticalFailureLimit(pods: readonly PodHistory[]): boolean {
    const codes = pods.flatMap(({ pod, outcome, crashes }) => [
      ...this.newCrashes({ pod, crashes }),
      ...(outcome === 'Failed' ? [exitCodeOf(pod)] : []),
    ]);
    return (
      annotationOf(this.#job(), 'identical-failure-limit') !== undefined &&
      codes.some((code) => codes.filter((each) => each === code).length >= IDENTICAL_FAILURE_LIMIT)
    );
  }

  /** Some pod has been silent for the whole timeout, and none that has run all that time still writes. */
  #isStalled(pods: readonly PodHistory[]): boolean {
    const { logs, clock } = this.#env;
    const since = Math.min(...pods.map(({ pod }) => logs.silentSince(pod) ?? Infinity));
    const stillWrites = ({ pod, createdAt, isPresent, outcome, mayBeDeleted }: PodHistory): boolean =>
      createdAt < since && isPresent && !outcome && !mayBeDeleted && logs.silentSince(pod) === undefined;
    return clock.now() - since >= STALL_TIMEOUT_MS && !pods.some(stillWrites);
  }
}
