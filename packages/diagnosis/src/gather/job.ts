import { applyDefaults, type TrainingJob, type TrainingKind } from '@muster/crd-schema';
import {
  defineResource,
  type KubeClient,
  type KubeObject,
  Pods,
  Services,
  type Stored,
} from '@muster/kube-client';
import { controllerOf, formatSelector, jobSelector, replicaName } from '@muster/labels';
import type { ResourceQuota } from '@muster/kubernetes-api/core/v1';
import type { PodGroupOrWorkload, JobEvidence } from '../evidence.ts';
import { type Facts, factsOf } from '../job/facts.ts';
import { BestEffortReader } from './best-effort-reader.ts';
import { readLogs } from './logs.ts';

const LEASE = '1ca428e5.training-operator.kubeflow.org';
const Quotas = defineResource<ResourceQuota>('v1', 'ResourceQuota', 'resourcequotas');
const POD_GROUPS = ['scheduling.volcano.sh/v1beta1', 'scheduling.x-k8s.io/v1alpha1'].map((version) =>
  defineResource<PodGroupOrWorkload>(version, 'PodGroup', 'podgroups'),
);
const WORKLOADS = ['v1beta2', 'v1beta1'].map((version) =>
  defineResource<PodGroupOrWorkload>(`kueue.x-k8s.io/${version}`, 'Workload', 'workloads'),
);

/** Reads the objects that could explain a job's state. A read that fails is listed in `unseen`, and is never thrown. */
export async function gatherJob(
  client: KubeClient,
  kind: TrainingKind,
  job: Stored<TrainingJob>,
): Promise<JobEvidence> {
  const { name, namespace, uid } = job.metadata;
  const reader = new BestEffortReader(client, namespace);
  const [labelled, warnings] = await Promise.all([
    reader.pods(formatSelector(jobSelector(`${kind.singular}-controller`, name))),
    reader.warnings(`uid=${uid}`),
  ]);
  // An earlier job with the same name may have left pods with the same labels.
  const pods = labelled?.filter((pod) => (controllerOf(pod)?.uid ?? uid) === uid);
  const basics = { kind, job, pods, events: warnings };
  const facts = factsOf(basics, Date.now());
  if (facts.condition('Succeeded')) return { ...basics, unseen: reader.unreadable };

  const hasFailed = facts.condition('Failed') !== undefined;
  const { suspend, managedBy } = applyDefaults(kind, job).runPolicy;
  const lacksRunningPods = !hasFailed && !suspend && facts.running < facts.wanted;
  const [{ events, nodes }, workload, podGroup, quotas, holder, leases, logs] = await Promise.all([
    reader.podWarningsAndNodes(pods),
    !hasFailed && (suspend || managedBy) ? findWorkload(reader, uid) : undefined,
    lacksRunningPods && facts.running === 0 ? findPodGroup(reader, name) : undefined,
    lacksRunningPods && facts.missing > 0 ? reader.list('quotas', Quotas) : undefined,
    hasFailed || suspend ? undefined : findNameHolder(reader, facts),
    lacksRunningPods ? reader.leases(LEASE) : undefined,
    readLogs(reader, facts),
  ]);
  const found = { nodes, workload, podGroup, quotas, holder, leases, ...logs };
  return { ...basics, events: [...warnings, ...events], ...found, unseen: reader.unreadable };
}

/** Adds only the logs to a job and its pods, which is all that `jobProgressOf` needs. */
export async function gatherJobLogs(
  client: KubeClient,
  basics: Pick<JobEvidence, 'kind' | 'job' | 'pods'>,
): Promise<JobEvidence> {
  const reader = new BestEffortReader(client, basics.job.metadata.namespace);
  const logs = await readLogs(reader, factsOf(basics, Date.now()));
  return { ...basics, ...logs, unseen: reader.unreadable };
}

async function findWorkload(reader: BestEffortReader, uid: string): Promise<PodGroupOrWorkload | undefined> {
  for (const resource of WORKLOADS) {
    if (!(await reader.serves(resource))) continue;
    const labelSelector = `kueue.x-k8s.io/job-uid=${uid}`;
    return (await reader.list("Kueue's Workload", resource, { labelSelector }))?.[0];
  }
  return undefined;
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
async function findNameHolder(
  reader: BestEffortReader,
  facts: Facts,
): Promise<Stored<KubeObject> | undefined> {
  const warning = facts.warnings.find(({ reason }) => reason === 'ErrResourceExists')?.message ?? '';
  const [, kind = 'Pod', name = firstMissing(facts)] =
    /^(Pod|Service) (\S+) already exists/.exec(warning) ?? [];
  if (!name) return undefined;
  const holder = await reader.get<KubeObject>(`${kind} ${name}`, kind === 'Pod' ? Pods : Services, name);
  const isOurs = holder && controllerOf(holder)?.uid === facts.job.metadata.uid;
  return isOurs || holder?.metadata.deletionTimestamp ? undefined : holder;
}

function firstMissing({ job, groups, pods, missing }: Facts): string | undefined {
  if (!pods || missing === 0) return undefined;
  const present = new Set(pods.map(({ metadata }) => metadata.name));
  for (const { type, replicas } of groups) {
    for (let index = 0; index < replicas; index += 1) {
      const name = replicaName(job.metadata.name, type, type === 'Launcher' ? undefined : index);
      if (!present.has(name)) return name;
    }
  }
  return undefined;
}
