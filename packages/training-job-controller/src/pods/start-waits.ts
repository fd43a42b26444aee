import { type Plan, waiting } from '@muster/controller-runtime';
import type { JobContext } from '../context.ts';
import { parseTime } from '../deadline.ts';
import type { ReplicaStates } from './replica-states.ts';

/** Every start has such waits. They are named only once they have lasted longer than this. */
const USUAL_WAIT_MS = 60_000;

/** Names why a replica has no pod although nothing was refused: it waits for the others, or for its batch Job. */
export function startWaits(context: JobContext, replicas: ReplicaStates): Pick<Plan, 'events' | 'requeueAt'> {
  const message = whyNoPod(context, replicas);
  if (message === undefined) return {};
  const { pods, batch, now } = context;
  const lastCreatedAt = [...pods.owned, ...(batch?.job ? [batch.job] : [])].reduce(
    (latest, { metadata }) => Math.max(latest, parseTime(metadata.creationTimestamp) ?? 0),
    0,
  );
  if (lastCreatedAt === 0) return {};
  const namedAt = lastCreatedAt + USUAL_WAIT_MS;
  return now >= namedAt ? { events: [waiting('WaitingToStart', message)] } : { requeueAt: namedAt };
}

function whyNoPod({ framework, job, batch }: JobContext, replicas: ReplicaStates): string | undefined {
  if (batch?.job) {
    const message = `Job ${batch.job.metadata.name} has not created its pod; the Job's events say why`;
    return replicas.get(batch.group.type, 0) ? undefined : message;
  }
  return job.groups
    .filter(({ type }) => !replicas.get(type, 0))
    .map(({ type }) => framework.waitsToStart?.(job, type, replicas))
    .find((message) => message !== undefined);
}
