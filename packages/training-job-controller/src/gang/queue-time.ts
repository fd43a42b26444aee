// No deadline runs while a job waits in a gang scheduler's queue. A new job needs nothing for that, since it gets its
// `startTime` only when it is admitted. A job can also be queued after it has started: when it is resumed, and when it
// has lost all its pods, as in a whole-job restart. The record's `queued` times those waits.

import { timestamp } from '@muster/controller-runtime';
import type { TrainingRecord } from '@muster/crd-schema';
import type { JobContext } from '../context.ts';
import type { ReconcileContext } from '../engine.ts';
import type { ReplicaStates } from '../pods/replica-states.ts';

/** What the record says about the job's time in the queue, and about its last restart, which that time moves on. */
type QueueTime = Pick<TrainingRecord, 'queued' | 'restartedAt'>;

/** The job's time in the queue as it is now, which may be newer than what the record says. */
export function queueTimeOf({
  framework,
  record: { queued, restartedAt },
  startedAt,
  pods,
}: JobContext): QueueTime {
  // A time about an earlier start is left over, for example because another operator has resumed the job.
  if (!queued || Date.parse(queued.startTime) !== startedAt) return { queued: undefined, restartedAt };
  const { since } = queued;
  if (since === undefined || framework.gang?.createsPodsWhileQueued) return { queued, restartedAt };
  // No pod is created during a wait, so a later one shows when it ended, even if the record's update was refused.
  const [admittedAt] = pods.owned
    .flatMap(({ node, metadata: { creationTimestamp = '' } }) =>
      node && creationTimestamp > since ? [creationTimestamp] : [],
    )
    .sort();
  return admittedAt ? endWait({ queued, restartedAt }, Date.parse(admittedAt)) : { queued, restartedAt };
}

/** Whether a pod of the job takes up room on a node. Such a job is not queued, whatever its PodGroup says. */
export function occupiesNode(replicas: ReplicaStates): boolean {
  return replicas.all.some(({ state, pod }) => state === 'running' || (state === 'pending' && !!pod?.node));
}

/** Whether the job has started and may have pods, although its group has not been admitted. */
export function isQueuedWithPods(
  { framework, gang, job, observed, startedAt }: ReconcileContext,
  replicas: ReplicaStates,
): boolean {
  if (!gang || !framework.gang?.createsPodsWhileQueued || startedAt === undefined) return false;
  const group = observed.find(gang.podGroup.source, job.name);
  return group !== undefined && !gang.isAdmitted(group) && !occupiesNode(replicas);
}

/** A resumed job has a new `startTime` at once, as clients expect, although it has yet to be admitted again. */
export function queueTimeOnResume({ childResources, now }: ReconcileContext): TrainingRecord['queued'] {
  const needsAdmission = childResources.some(({ holds }) => holds === 'start');
  return needsAdmission ? { startTime: timestamp(now), since: timestamp(now), seconds: 0 } : undefined;
}

/** The record and the start time to store for an Active job. A wait begins when it is queued, and ends when it is not. */
export function updateClocks(
  context: JobContext,
  isQueued: boolean,
): Pick<JobContext, 'record' | 'startedAt'> {
  const { startedAt, pods } = context;
  const now = Date.parse(timestamp(context.now));
  const record = { ...context.record, ...queueTimeOf(context) };
  if (startedAt === undefined) return { record, startedAt: isQueued ? undefined : now };
  if (isQueued) {
    const queued = { startTime: timestamp(startedAt), seconds: 0, since: timestamp(now), ...record.queued };
    return { record: { ...record, queued }, startedAt };
  }

  // A job that has done nothing but wait since it was resumed starts now, as a new one would. The record is stored
  // first, and holds the wait for as long as the status has the old time. After that it is about an earlier start.
  const hasOnlyWaited = record.queued?.since === timestamp(startedAt) && pods.owned.length === 0;
  return { record: { ...record, ...endWait(record, now) }, startedAt: hasOnlyWaited ? now : startedAt };
}

function endWait({ queued, restartedAt }: QueueTime, at: number): QueueTime {
  if (queued?.since === undefined) return { queued, restartedAt };
  const { since, ...ended } = queued;
  const waitedMs = Math.max(0, at - Date.parse(since));
  const seconds = ended.seconds + Math.round(waitedMs / 1000);
  return {
    queued: seconds > 0 ? { ...ended, seconds } : undefined,
    // A restart that ended during the wait has been queued for only a part of it.
    restartedAt: restartedAt && timestamp(Math.min(at, Date.parse(restartedAt) + waitedMs)),
  };
}
