import type { TrainingJob, TrainingKind } from '@muster/crd-schema';
import { type KubeClient, type KubeObject, Pods, Services, type Stored } from '@muster/kube-client';
import { controllerOf, formatSelector, jobSelector, trainJobSelector } from '@muster/labels';
import type { JobEvidence, PodGroupOrWorkload, TrainJobWithRuntime } from '../evidence.ts';
import { factsOf } from '../job/facts.ts';
import { isPodOf, launcherJobName, operatorNameOf } from '../mpi/launcher-pods.ts';
import { BestEffortReader } from './best-effort-reader.ts';
import { readLogs } from './logs.ts';
import { type ContestedName, needsOf } from './needs.ts';
import { JOB_UID_LABEL, JobSets, POD_GROUPS, Quotas, WORKLOADS } from './resources.ts';

/**
 * Reads the objects that could explain a job's state. A read that fails is listed in `unseen`, and is never thrown.
 * For a TrainJob, `trainJob` comes from `readRuntime`, and `job` is what `asTrainingJob` makes of that.
 */
export async function gatherJob(
  client: KubeClient,
  kind: TrainingKind,
  job: Stored<TrainingJob>,
  trainJob?: TrainJobWithRuntime,
): Promise<JobEvidence> {
  const { name, namespace, uid } = job.metadata;
  const reader = new BestEffortReader(client, namespace, trainJob?.unseen);
  const [labelled, warnings] = await Promise.all([
    reader.pods(formatSelector(trainJob ? trainJobSelector(name) : jobSelector(operatorNameOf(kind), name))),
    reader.warnings(`uid=${uid}`),
  ]);
  const pods = labelled?.filter((pod) => isPodOf(kind, job, pod));
  const basics = { kind, job, trainJob, pods, events: warnings };
  const facts = factsOf(basics, Date.now());
  if (facts.condition('Succeeded')) return { ...basics, unseen: reader.unreadable };

  const needs = needsOf(facts);
  const [{ events, nodes }, workload, podGroup, quotas, holder, leases, launcherEvents, jobSet, logs] =
    await Promise.all([
      reader.podWarningsAndNodes(pods),
      needs.workload ? findWorkload(reader, uid) : undefined,
      needs.podGroup ? findPodGroup(reader, name) : undefined,
      needs.quotas ? reader.list('quotas', Quotas) : undefined,
      needs.contestedName && findNameHolder(reader, job, needs.contestedName),
      needs.lease ? reader.leases(needs.lease) : undefined,
      needs.launcherEvents ? reader.warnings('kind=Job', `name=${launcherJobName(name)}`) : undefined,
      needs.jobSet ? findJobSet(reader, name) : undefined,
      readLogs(reader, facts),
    ]);
  const found = { nodes, workload, podGroup, quotas, holder, leases, launcherEvents, jobSet, ...logs };
  return { ...basics, events: [...warnings, ...events], ...found, unseen: reader.unreadable };
}

/** Adds only the logs to a job and its pods, which is all that `jobProgressOf` needs. */
export async function gatherJobLogs(
  client: KubeClient,
  basics: Pick<JobEvidence, 'kind' | 'job' | 'trainJob' | 'pods'>,
): Promise<JobEvidence> {
  const reader = new BestEffortReader(client, basics.job.metadata.namespace, basics.trainJob?.unseen);
  const logs = await readLogs(reader, factsOf(basics, Date.now()));
  return { ...basics, ...logs, unseen: reader.unreadable };
}

async function findWorkload(reader: BestEffortReader, uid: string): Promise<PodGroupOrWorkload | undefined> {
  for (const resource of WORKLOADS) {
    if (!(await reader.serves(resource))) continue;
    const labelSelector = `${JOB_UID_LABEL}=${uid}`;
    return (await reader.list("Kueue's Workload", resource, { labelSelector }))?.[0];
  }
  return undefined;
}

async function findJobSet(reader: BestEffortReader, name: string): Promise<Stored<KubeObject> | undefined> {
  return (await reader.serves(JobSets)) ? reader.get('the JobSet', JobSets, name) : undefined;
}

async function findPodGroup(reader: BestEffortReader, name: string): Promise<PodGroupOrWorkload | undefined> {
  const groups = POD_GROUPS.map(async (resource) =>
    (await reader.serves(resource)) ? reader.get('the PodGroup', resource, name) : undefined,
  );
  return (await Promise.all(groups)).find(Boolean);
}

/**
 * Reads the object that holds a name that the job needs. The operator's warning is not enough: it is recorded once,
 * so it may remain after the object has gone, or expire while the object is still there.
 */
export async function findNameHolder(
  reader: BestEffortReader,
  job: Stored<TrainingJob>,
  { kind, name }: ContestedName,
): Promise<Stored<KubeObject> | undefined> {
  const holder = await reader.get<KubeObject>(`${kind} ${name}`, kind === 'Pod' ? Pods : Services, name);
  const isOurs = holder && controllerOf(holder)?.uid === job.metadata.uid;
  return isOurs || holder?.metadata.deletionTimestamp ? undefined : holder;
}
