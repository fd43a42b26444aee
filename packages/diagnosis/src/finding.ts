import type { RecordedError } from '@muster/crd-schema';

/** `fine` needs no action, `waiting` may clear by itself, `stuck` needs someone to act, and `failed` is final. */
export type Outlook = 'fine' | 'waiting' | 'stuck' | 'failed';

/**
 * Every cause, with its outlook. Scripts rely on these names. A job that has failed has the outlook `failed`
 * whatever its cause.
 */
export const CAUSES = {
  Healthy: 'fine',
  Succeeded: 'fine',
  Starting: 'waiting',
  Deleting: 'waiting',
  Suspended: 'waiting',
  Queued: 'waiting',
  ManagedElsewhere: 'waiting',
  WaitingForGang: 'waiting',
  WaitingForMaster: 'waiting',
  WaitingForWorkers: 'waiting',
  WaitingForStep: 'waiting',
  Restarting: 'waiting',
  WaitingAtBarrier: 'waiting',
  BackingOff: 'waiting',
  Draining: 'waiting',
  Waiting: 'waiting',
  NoOperator: 'stuck',
  InvalidSpec: 'stuck',
  MissingRuntime: 'stuck',
  NameTaken: 'stuck',
  QuotaExceeded: 'stuck',
  CreationRefused: 'stuck',
  WriteRefused: 'stuck',
  StuckTerminating: 'stuck',
  Unschedulable: 'stuck',
  ImagePull: 'stuck',
  MissingVolume: 'stuck',
  MissingConfigMap: 'stuck',
  MissingSecret: 'stuck',
  CannotStart: 'stuck',
  PodRejected: 'stuck',
  CrashLoop: 'stuck',
  OutOfMemory: 'stuck',
  Evicted: 'stuck',
  Preempted: 'stuck',
  PodDeleted: 'stuck',
  NodeLost: 'stuck',
  ReplicaFailed: 'stuck',
  SshFailure: 'stuck',
  RepeatedFailure: 'stuck',
  KeepsFailing: 'stuck',
  SidecarRunning: 'stuck',
  NoProgress: 'stuck',
  Stalled: 'stuck',
  StartupDeadline: 'stuck',
  DrainBlocked: 'stuck',
  ServiceProblem: 'stuck',
  ServiceNotReady: 'waiting',
  DeadlineExceeded: 'failed',
  BackoffLimitExceeded: 'failed',
  Failed: 'failed',
  Unknown: 'waiting',
} as const satisfies Record<string, Outlook>;

export type Cause = keyof typeof CAUSES;

/** Its text repeats what users and containers wrote, and may hold control characters. */
export interface Finding {
  readonly cause: Cause;
  /** One sentence. */
  readonly summary: string;
  readonly evidence: readonly string[];
  readonly next: readonly string[];
  /** The error that a replica printed, if one is behind the cause. */
  readonly error?: RecordedError | undefined;
  /** For a `Healthy` job whose replicas have long written nothing: when one last did, or started. */
  readonly silentSince?: string;
}

/** Returns a finding if its cause applies, and `undefined` otherwise. */
export type Rule<Facts> = (facts: Facts) => Finding | undefined;

export function firstFinding<Facts>(rules: readonly Rule<Facts>[], facts: Facts): Finding | undefined {
  for (const rule of rules) {
    const finding = rule(facts);
    if (finding) return finding;
  }
  return undefined;
}
