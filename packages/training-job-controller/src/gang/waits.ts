import { type EventSpec, type Plan, waiting, waitsIn } from '@muster/controller-runtime';
import type { JobStatus } from '@muster/crd-schema';
import type { CachedChildResource, Content } from '../child-resources/source.ts';
import { parseTime } from '../deadline.ts';
import type { ReconcileContext } from '../engine.ts';
import type { ReplicaState, ReplicaStates } from '../pods/replica-states.ts';
import { causesInPods } from './causes.ts';
import { countWaitingToStart } from './members.ts';
import { occupiesNode, queueTimeOf } from './queue-time.ts';

/** Every job waits for a cycle or two of its scheduler. A wait is named only once it has lasted longer than this. */
const USUAL_WAIT_MS = 10_000;

interface GangWait {
  readonly since: number | undefined;
  readonly event: EventSpec;
}

/**
 * Names what a job waits for from its gang scheduler. `context` has the record and the start time that are about to be
 * stored. A message holds no count or time that changes during the wait, so it is written and sent only once.
 */
export function gangWaits(
  context: ReconcileContext,
  replicas: ReplicaStates,
): Pick<Plan<JobStatus>, 'events' | 'requeueAt'> {
  const { gang, framework, job, observed, now } = context;
  const group = gang && job.isBuildable ? observed.find(gang.podGroup.source, job.name) : undefined;
  if (!gang || !group) return {};

  const isAdmitted = gang.isAdmitted(group);
  const hasAllPods = replicas.all.length + countWaitingToStart(job, { framework, replicas }) >= job.total;
  // Volcano shows a running gang as Pending for one cycle while it binds a replacement, which holds nothing up.
  const wait =
    isAdmitted || (hasAllPods && occupiesNode(replicas))
      ? hasAllPods && forPlacement(context, group, replicas)
      : forAdmission(context, group);
  if (!wait) return {};
  const namedAt = (wait.since ?? -Infinity) + USUAL_WAIT_MS;
  return now >= namedAt ? { events: [wait.event] } : { requeueAt: namedAt };
}

/** Only Volcano admits groups. It says why it does not in events alone, and ignores a group whose queue is missing. */
function forAdmission(
  context: ReconcileContext,
  { metadata, content, phase }: CachedChildResource,
): GangWait {
  const { startedAt, status, now } = context;
  // A job that has not started has no wait in its record. Its status gets `lastReconcileTime` as the wait begins.
  const since =
    startedAt === undefined
      ? (parseTime(status.lastReconcileTime) ?? now)
      : parseTime(queueTimeOf(context).queued?.since);
  const { queue } = content.spec as Content;
  const message = phase
    ? `Volcano has not admitted PodGroup ${metadata.name} to queue ${queue}: the queue is full or closed, or the cluster lacks room. The PodGroup's events say more`
    : `Volcano has not looked at PodGroup ${metadata.name}: queue ${queue} does not exist, or the scheduler is not running`;
  return {
    since,
    event: waiting('GangNotAdmitted', message),
  };
}

function forPlacement(
  context: ReconcileContext,
  { metadata, problems = [] }: CachedChildResource,
  replicas: ReplicaStates,
): GangWait | undefined {
  const pods = replicas.all.filter((replica) => awaitsGang(context, replica)).flatMap(({ pod }) => pod ?? []);
  if (pods.length === 0) return undefined;
  const causes =
    problems.length > 0 ? problems : causesInPods(pods.map(({ problem }) => problem?.message ?? ''));
  const what = `The scheduler ${context.gang?.schedulerName} has not placed the pods of PodGroup ${metadata.name}`;
  // In the middle of an attempt, no pod may show a cause. The status then keeps the one that it has.
  const stored = waitsIn(context.status.conditions?.at(-1)?.message).find((wait) => wait.startsWith(what));
  const message = causes.length > 0 ? `${what}: ${causes.join(', ')}.` : (stored ?? `${what}.`);
  // A gang cannot be placed before its last pod exists.
  const since = parseTime(
    pods
      .map(({ metadata }) => metadata.creationTimestamp ?? '')
      .sort()
      .at(-1),
  );
  return { since, event: waiting('Unschedulable', message) };
}

/** Whether the replica's pod waits for the gang scheduler to place it. `gangWaits` speaks for all such pods at once. */
export function awaitsGang({ gang, job }: ReconcileContext, { state, pod, group }: ReplicaState): boolean {
  if (!gang || !job.isBuildable || state !== 'pending' || pod?.node || group.isPreparation) return false;
  return (
    gang.schedulerOf(group.template) === gang.schedulerName && pod?.problem?.reason !== 'SchedulingGated'
  );
}
