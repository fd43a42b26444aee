import { Pods, Services, type Stored } from '@muster/kube-client';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import { isControlledBy, isTerminating } from '@muster/labels';
import type { History } from '../env/history.ts';
import {
  conditionOf,
  finalCondition,
  groupsOf,
  JOB,
  type Job,
  type JobKind,
  namesIn,
  recordOf,
  replicaNames,
  RESTART_REQUESTED,
} from './jobs.ts';

/** How a namespace differs from what its job asks for, if it does. */
export function jobDifference(history: History, jobKind: JobKind, namespace: string): string | undefined {
  const job = history.get(jobKind.resource, namespace, JOB);
  const pods = history.all(Pods, namespace);
  const services = history.all(Services, namespace);
  const leftover = [...pods, ...services].find(
    (each) => !job || !isControlledBy(each, job.metadata) || isTerminating(each),
  );
  if (leftover) return `${leftover.kind} ${leftover.metadata.name} still exists`;
  if (!job) return undefined;

  const serviceNames = services.map(({ metadata }) => metadata.name);
  const { suspend, cleanPodPolicy, ttlSecondsAfterFinished } = job.spec?.runPolicy ?? {};
  if (finalCondition(job)) {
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
    job.metadata.annotations?.['muster/services'] === 'per-job' ? [JOB] : replicaNames(jobKind, job);
  if (serviceNames.sort().join() !== wantedServices.sort().join())
    return `the Services are [${serviceNames}]`;
  return runningJobDifference(jobKind, job, pods);
}

function runningJobDifference(jobKind: JobKind, job: Job, pods: readonly Stored<Pod>[]): string | undefined {
  const record = recordOf(job);
  const succeededNames = namesIn(record.succeeded);
  const replicas = replicaNames(jobKind, job);
  const phases = new Map(pods.map(({ metadata, status }) => [metadata.name, status?.phase]));
  const isRight = (name: string): boolean =>
    replicas.includes(name) &&
    (succeededNames.includes(name)
      ? (phases.get(name) ?? 'Succeeded') === 'Succeeded'
      : phases.get(name) === 'Running');
  const wrong = [...replicas, ...phases.keys()].find((name) => !isRight(name));
  if (wrong) return `pod ${wrong} is ${phases.get(wrong) ?? 'missing'}`;
  if (replicaNames(jobKind, job, jobKind.lead).every((name) => succeededNames.includes(name)))
    return 'the job has not succeeded';
  if (record.restarting || record.replacing.size + record.removing.size > 0)
    return 'the record still has pending deletions';
  if (record.served !== job.metadata.annotations?.[RESTART_REQUESTED])
    return 'the requested restart has not happened';
  if (job.status?.conditions?.at(-1)?.type !== 'Running') return 'the job is not Running';

  const miscounted = groupsOf(jobKind, job).find(([type]) => {
    const names = replicaNames(jobKind, job, type);
    const finished = names.filter((name) => succeededNames.includes(name)).length;
    const { active = 0, succeeded = 0, failed = 0 } = job.status?.replicaStatuses?.[type] ?? {};
    return active !== names.length - finished || succeeded !== finished || failed !== 0;
  });
  return miscounted && `the status miscounts ${miscounted[0]}`;
}
