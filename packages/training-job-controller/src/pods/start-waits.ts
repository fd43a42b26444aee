import { type Plan, waiting } from '@muster/controller-runtime';
import type { BatchJobState } from '../batch-job/state.ts';
import type { JobContext } from '../context.ts';
import { parseTime } from '../deadline.ts';
import { lastIncident } from '../recovery/history.ts';
import { waitsToStart } from './dependencies.ts';
import type { ReplicaStates } from './replica-states.ts';

/** Every start has such waits. They are named only once they have lasted longer than this. */
const USUAL_WAIT_MS = 60_000;
/** The longest that the Job controller waits before it replaces a failed pod. */
const LONGEST_JOB_BACKOFF_MS = 10 * 60_000;

interface Wait {
  readonly message: string;
  /** In milliseconds since the epoch. */
  readonly since: number | undefined;
}

/** Names why a replica has no pod although nothing was refused: it waits for the others, or for its batch Job. */
export function startWaits(context: JobContext, replicas: ReplicaStates): Pick<Plan, 'events' | 'requeueAt'> {
  const { batch, now } = context;
  const wait = batch?.job ? forBatchJob(context, batch) : forOtherReplicas(context, replicas);
  if (wait?.since === undefined) return {};
  const namedAt = wait.since + USUAL_WAIT_MS;
  return now >= namedAt ? { events: [waiting('WaitingToStart', wait.message)] } : { requeueAt: namedAt };
}

function forBatchJob({ record }: JobContext, { job: batchJob, pods }: BatchJobState): Wait | undefined {
  if (pods.some(({ phase }) => phase !== 'Failed')) return undefined;
  const message = `Job ${batchJob?.metadata.name} has not created its pod; the Job's events say why`;
  const createdAt = parseTime(batchJob?.metadata.creationTimestamp) ?? 0;
  const failedAt = parseTime(lastIncident(record)?.at) ?? 0;
  return { message, since: failedAt > createdAt ? failedAt + LONGEST_JOB_BACKOFF_MS : createdAt };
}

function forOtherReplicas(context: JobContext, replicas: ReplicaStates): Wait | undefined {
  const { job, pods } = context;
  const message = job.groups
    .filter(({ type }) => !replicas.get(type, 0))
    // To wait for another group to complete is a job's ordinary course, however long that takes.
    .filter(
      ({ dependsOn }) =>
        !dependsOn?.some(({ type, status }) => status === 'Complete' && !replicas.isComplete(job, type)),
    )
    .map((group) => waitsToStart(context, group, replicas))
    .find((each) => each !== undefined);
  if (message === undefined) return undefined;
  const createdAt = pods.owned.map(({ metadata }) => metadata.creationTimestamp ?? '');
  return { message, since: parseTime(createdAt.sort().at(-1)) };
}
