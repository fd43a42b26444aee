import type { KubeObject, Stored } from '@muster/kube-client';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import { JobSetLabel, LabelKey } from '@muster/labels';
import { awaitsRestart } from '../env/kubelet.ts';
import { annotationOf, type Job, restartPolicyOf, restartsAsWhole } from './jobs.ts';

/** What has really happened to one pod. */
export interface PodHistory {
  readonly name: string;
  readonly createdAt: number;
  pod: Stored<Pod>;
  isPresent: boolean;
  /** The job's status has counted it as running, so the operator no longer takes it to be pending. */
  isKnownToRun?: boolean;
  /** How it ended by itself, before anyone asked for its deletion. */
  outcome?: 'Succeeded' | 'Failed' | undefined;
  /** How often the kubelet has seen its container crash. */
  crashes: number;
  wasRemovedByOthers?: boolean;
  /** A webhook spoiled its labels, so the operator may not have seen it. */
  wasMislabelled?: boolean;
  /**
   * The stored job has accounted for the pod and calls for its deletion. Nothing that happens to it later may be
   * counted.
   */
  mayBeDeleted?: boolean;
  /** It belongs to an attempt that is over. */
  isOfEarlierAttempt?: boolean;
  /** A whole-job restart has ended that attempt, and not only a suspension. */
  wasRestarted?: boolean;
  /** Nothing had ended it when the restart that is under way began, and the operator has not deleted it since. */
  mayBeKept?: boolean;
  /** The attempt for which a restart in place last kept it. */
  keptFor?: number;
}

export const exitCodeOf = ({ status }: Pod): number | undefined =>
  status?.containerStatuses?.[0]?.state?.terminated?.exitCode;

/** The pod's phase. A pod has a sidecar only under `muster/finish-on`, and then its main container decides. */
export function phaseOf(pod: Pod): string | undefined {
  const exitCode =
    (pod.spec?.containers.length ?? 0) > 1 && !awaitsRestart(pod) ? exitCodeOf(pod) : undefined;
  return exitCode === undefined ? pod.status?.phase : exitCode === 0 ? 'Succeeded' : 'Failed';
}

/** A container that waits to be started again has crashed once more than its restart count says. */
export function crashesOf(pod: Pod): number {
  return (pod.status?.containerStatuses?.[0]?.restartCount ?? 0) + Number(awaitsRestart(pod));
}

/** Whether a child still has a label that the operator's watches select. */
export const hasWatchedLabel = ({ metadata: { labels = {} } = {} }: KubeObject): boolean =>
  Boolean(labels[LabelKey.operatorName] ?? labels[LabelKey.managedBy]);

/** A pod whose labels a webhook has spoiled is no replica of the job, and needs no record to be deleted. */
export function isMislabelled(pod: Pod): boolean {
  const { name = '', labels = {} } = pod.metadata ?? {};
  const type = labels[LabelKey.replicaType] ?? labels[JobSetLabel.replicatedJob];
  return !hasWatchedLabel(pod) || !name.includes(`-${type}`);
}

/** What docs/recovery.md says a failed pod leads to, under the job's restart policy and its failure rules. */
export function consequenceOf(
  job: Job,
  { pod }: PodHistory,
  exitCode = exitCodeOf(pod),
): 'Fail' | 'Restart' | 'RestartFree' {
  if (annotationOf(job, 'failure-rules')) {
    if (pod.status?.reason === 'Evicted') return 'RestartFree';
    if (exitCode !== undefined) return exitCode === 1 ? 'Fail' : 'Restart';
  }
  const policy = restartPolicyOf(job);
  const isFinal = policy === 'Never' ? !restartsAsWhole(job) : policy === 'ExitCode' && exitCode === 1;
  return isFinal ? 'Fail' : 'Restart';
}

/** Whether the job fails when someone else deletes one of its running pods. */
export const endsOnDeletion = (job: Job): boolean =>
  restartPolicyOf(job) === 'Never' && !restartsAsWhole(job) && !annotationOf(job, 'failure-rules');
