import { Pods, Services, type Stored } from '@muster/kube-client';
import { isControlledBy, isTerminating } from '@muster/labels';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import type { History } from '../stage/history.ts';
import {
  conditionOf,
  endingOf,
  groupsOf,
  JOB,
  type Job,
  namesIn,
  recordOf,
  RESTART_REQUESTED,
  type Shape,
  slotsOf,
} from './jobs.ts';

/** How a namespace differs from what its job asks for, if it does. */
export function lackOfJob(history: History, shape: Shape, namespace: string): string | undefined {
  const job = history.get(shape.resource, namespace, JOB);
  const pods = history.all(Pods, namespace);
  const services = history.all(Services, namespace);
  const stray = [...pods, ...services].find(
    (each) => !job || !isControlledBy(each, job.metadata) || isTerminating(each),
  );
  if (stray) return `${stray.kind} ${stray.metadata.name} has not gone`;
  if (!job) return undefined;

  const serviceNames = services.map(({ metadata }) => metadata.name);
  const { suspend, cleanPodPolicy, ttlSecondsAfterFinished } = job.spec?.runPolicy ?? {};
  if (endingOf(job)) {
    if (ttlSecondsAfterFinished !== undefined) return 'the job has outlived its time to live';
    const left = pods.filter(
      ({ status }) => cleanPodPolicy === 'All' || ['Pending', 'Running'].includes(status?.phase ?? ''),
    );
    return cleanPodPolicy !== 'None' && left.length + services.length > 0
      ? 'the finished job is not cleaned up'
      : undefined;
  }
  if (suspend)
    return conditionOf(job, 'Suspended') && pods.length + services.length === 0
      ? undefined
      : 'the job is not suspended';

  const wantedServices =
    job.metadata.annotations?.['muster/services'] === 'per-job' ? [JOB] : slotsOf(shape, job);
  if (serviceNames.sort().join() !== wantedServices.sort().join())
    return `the Services are [${serviceNames}]`;
  return lackOfRun(shape, job, pods);
}

function lackOfRun(shape: Shape, job: Job, pods: readonly Stored<Pod>[]): string | undefined {
  const record = recordOf(job);
  const done = namesIn(record.succeeded);
  const slots = slotsOf(shape, job);
  const phases = new Map(pods.map(({ metadata, status }) => [metadata.name, status?.phase]));
  const isRight = (name: string): boolean =>
    slots.includes(name) &&
    (done.includes(name)
      ? (phases.get(name) ?? 'Succeeded') === 'Succeeded'
      : phases.get(name) === 'Running');
  const wrong = [...slots, ...phases.keys()].find((name) => !isRight(name));
  if (wrong) return `pod ${wrong} is ${phases.get(wrong) ?? 'missing'}`;
  if (slotsOf(shape, job, shape.lead).every((name) => done.includes(name)))
    return 'the job has not succeeded';
  if (record.restarting || record.replacing.size + record.removing.size > 0)
    return 'the record still has pods going';
  if (record.served !== job.metadata.annotations?.[RESTART_REQUESTED]) return 'the restart was not served';
  if (job.status?.conditions?.at(-1)?.type !== 'Running') return 'the job is not Running';

  const miscounted = groupsOf(shape, job).find(([type]) => {
    const names = slotsOf(shape, job, type);
    const finished = names.filter((name) => done.includes(name)).length;
    const { active = 0, succeeded = 0, failed = 0 } = job.status?.replicaStatuses?.[type] ?? {};
    return active !== names.length - finished || succeeded !== finished || failed !== 0;
  });
  return miscounted && `the status miscounts ${miscounted[0]}`;
}
