import { setTimeout as sleep } from 'node:timers/promises';
import type { TrainingJob } from '@muster/crd-schema';
import { SetupError } from '@muster/local-cluster';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import type { Submitted } from '../target/submit.ts';
import type { TargetCluster } from '../target/target.ts';
import { say } from '../terminal.ts';
import { LogPrinter } from './logs.ts';
import { type Obstacle, obstaclesOf } from './obstacles.ts';
import { watchJob } from './view.ts';

/** `Created` is the outcome on a control plane, where the pods are created but never run. */
export type Outcome = 'Succeeded' | 'Failed' | 'Deleted' | 'Stuck' | 'Created';

export interface FollowOptions {
  /** Whether to keep waiting for a stuck job, because the user can reach the cluster and may fix the cause. */
  readonly waitsForever: boolean;
  readonly signal: AbortSignal;
}

/** On a control plane: when no pod has changed for this long, the operator is assumed to have created them all. */
const SETTLED_MS = 2_000;

/** Prints a job's changes of state and its logs until it has an outcome. */
export async function follow(
  submitted: Submitted,
  target: TargetCluster,
  { waitsForever, signal }: FollowOptions,
): Promise<Outcome> {
  const done = new AbortController();
  const stop = AbortSignal.any([signal, done.signal]);
  const logs = new LogPrinter(target.kubectlCommand);
  const announce = announcer();
  const reportLasting = obstacleTimer();
  let outcome: Outcome | undefined;
  let lastPodAt = Date.now();

  for (const operator of target.operators)
    void operator.exited.then(() =>
      done.abort(new SetupError(`The operator has stopped: ${operator.logs().trim().split('\n').at(-1)}`)),
    );
  const view = watchJob(
    target.client,
    submitted,
    {
      // The outcome is taken from the watch event, since a job with a TTL of zero is deleted a moment after it ends.
      onJob(job) {
        for (const { type, status, message } of job.status?.conditions ?? []) {
          announce(
            `${job.kind} ${job.metadata.name}`,
            type,
            status === 'True' ? `${type}: ${message}` : undefined,
          );
          if (status === 'True' && (type === 'Succeeded' || type === 'Failed')) outcome = type;
        }
        for (const type of absentConditions(job))
          announce(`${job.kind} ${job.metadata.name}`, type, undefined);
      },
      onPod(pod) {
        lastPodAt = Date.now();
        announce(`Pod ${pod.metadata.name}`, pod.metadata.uid, podState(pod));
        logs.follow(pod);
      },
      onError: (error) => done.abort(error),
    },
    stop,
  );

  const currentOutcome = (): Outcome | undefined => {
    const [job, pods] = [view.job(), view.pods()];
    if (!job) return 'Deleted';
    if (target.level === 'control-plane' && pods.length > 0)
      return Date.now() - lastPodAt > SETTLED_MS ? 'Created' : undefined;
    for (const pod of pods) logs.follow(pod);
    const isStuck = reportLasting(
      obstaclesOf({ job, pods, warningAbout: view.warningAbout, offline: target.level === 'node' }),
    );
    return isStuck && !waitsForever ? 'Stuck' : undefined;
  };
  try {
    for (;;) {
      await sleep(200);
      outcome ??= currentOutcome();
      if (outcome) return outcome;
      stop.throwIfAborted();
    }
  } finally {
    await logs.drain(stop);
    done.abort();
  }
}

/**
 * The operator removes these two conditions instead of setting them to False. Noting that they are absent lets them
 * be announced again when they return.
 */
function absentConditions({ status }: TrainingJob): string[] {
  return ['Running', 'Restarting'].filter(
    (type) => !status?.conditions?.some((condition) => condition.type === type),
  );
}

function podState({ status }: Pod): string | undefined {
  const ended = status?.containerStatuses?.find(({ state }) => state?.terminated?.exitCode)?.state
    ?.terminated;
  return ended ? `${ended.reason ?? 'Error'}, exit code ${ended.exitCode}` : status?.phase;
}

/** Returns a function that prints a subject's state whenever it differs from the last one under the same key. */
function announcer() {
  const began = Date.now();
  const last = new Map<string, string | undefined>();
  return (subject: string, key: string, state: string | undefined) => {
    if (state && state !== last.get(key))
      say(`[${((Date.now() - began) / 1000).toFixed(1).padStart(5)} s] ${subject}  ${state}`);
    last.set(key, state);
  };
}

/**
 * Returns a function that prints each obstacle once it has lasted for `reportAfterMs`, and tells whether any has
 * lasted for `giveUpAfterMs`.
 */
function obstacleTimer() {
  let since = new Map<string, number>();
  const said = new Set<string>();
  return (obstacles: readonly Obstacle[]): boolean => {
    const now = Date.now();
    since = new Map(obstacles.map(({ key }) => [key, since.get(key) ?? now]));
    const age = (key: string) => now - (since.get(key) ?? now);
    for (const { key, message, reportAfterMs } of obstacles) {
      if (age(key) < reportAfterMs || said.has(key)) continue;
      said.add(key);
      say(message);
    }
    return obstacles.some(({ key, giveUpAfterMs }) => age(key) >= giveUpAfterMs);
  };
}
