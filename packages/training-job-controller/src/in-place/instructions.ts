// What each pod's wrapper is told to do. The kubelet refreshes a pod's volumes as soon as the pod changes, so an
// instruction arrives within about a second, whatever the kubelet's `syncFrequency`.

import { type PatchAction, targetOf, warning } from '@muster/controller-runtime';
import { formatWrapperInstruction, WRAPPER_ANNOTATION, type WrapperInstruction } from '@muster/crd-schema';
import { Pods } from '@muster/kube-client';
import type { Labels } from '@muster/labels';
import type { JobContext } from '../context.ts';
import type { Group, Job } from '../job.ts';
import { type CachedPod, isAtBarrier, wrapperCrash } from '../pods/cached-pod.ts';
import type { ReplicaStates } from '../pods/replica-states.ts';
import { ATTEMPT_ANNOTATION, currentAttempt, isFromBefore, oldestLiveAttempt } from '../recovery/attempt.ts';
import { restartGraceSeconds } from '../recovery/grace.ts';
import { lastIncident } from '../recovery/history.ts';
import { EARLIER_CRASHES_ANNOTATION } from './cached-wrapper.ts';

/** The reasons of an incident in which the program itself failed. Its peers then have no state that is worth saving. */
const CRASH_REASONS = ['Error', 'OOMKilled', 'StorageLimitExceeded'];

export function runInstruction({ policy }: Job, attempt: number): WrapperInstruction {
  const { checkpointSignal, stallTimeoutMs } = policy;
  // A bar that is still being redrawn then reaches the log several times within each timeout.
  const endLinesAfterSeconds = stallTimeoutMs && Math.min(Math.ceil(stallTimeoutMs / 4000), 60);
  return { attempt, checkpointSignal, endLinesAfterSeconds };
}

/** Stops the attempt that the last incident ended, and any before it. */
export function stopInstruction({ job, record }: JobContext, group: Group): WrapperInstruction {
  const followsCrash = CRASH_REASONS.includes(lastIncident(record)?.reason ?? '');
  return {
    attempt: currentAttempt(record) - 1,
    stop: true,
    graceSeconds: restartGraceSeconds(job, group),
    checkpointSignal: followsCrash ? undefined : job.policy.checkpointSignal,
  };
}

/** The patch that gives a pod this instruction, and `others` with it, unless it has the instruction already. */
export function instruct(
  pod: CachedPod,
  instruction: WrapperInstruction,
  others: Labels = {},
): PatchAction[] {
  const text = formatWrapperInstruction(instruction);
  const present = pod.wrapper?.instruction;
  if (present && formatWrapperInstruction(present) === text) return [];
  return [
    {
      verb: 'patch',
      resource: Pods,
      target: targetOf(pod),
      type: 'merge',
      body: { metadata: { annotations: { [WRAPPER_ANNOTATION]: text, ...others } } },
      onFailure: [warning('FailedPatchPod', `Could not update the instruction of pod ${pod.metadata.name}`)],
    },
  ];
}

/**
 * For an Active job. It starts the attempt in the pods that still wait at the barrier, and passes any change of the job's
 * annotations on to the others.
 */
export function instructToRun(
  { job, record, writeLimit }: JobContext,
  replicas: ReplicaStates,
): PatchAction[] {
  const oldestAttempt = oldestLiveAttempt(record);
  const current = currentAttempt(record);
  const patches = replicas.inState('pending', 'running').flatMap(({ pod }) => {
    if (!pod?.wrapper) return [];
    // A wrapper never runs an attempt that it has been told to stop.
    const lastStopped = isAtBarrier(pod) ? (pod.wrapper.instruction?.attempt ?? 0) : 0;
    const wasKept = isFromBefore(pod, oldestAttempt);
    const attempt = Math.max(wasKept ? current : (pod.attempt ?? current), lastStopped + 1);
    const earlierCrashes = wasKept ? wrapperCrash(pod)?.ordinal : undefined;
    return instruct(pod, runInstruction(job, attempt), {
      [ATTEMPT_ANNOTATION]: String(attempt),
      ...(earlierCrashes !== undefined && { [EARLIER_CRASHES_ANNOTATION]: String(earlierCrashes) }),
    });
  });
  return patches.slice(0, writeLimit);
}
