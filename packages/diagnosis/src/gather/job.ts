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
import type { Admission, JobEvidence } from '../evidence.ts';
import { type Facts, factsOf } from '../job/facts.ts';
import { Witness } from './witness.ts';

const LEASE = '1ca428e5.training-operator.kubeflow.org';
const Quotas = defineResource<ResourceQuota>('v1', 'ResourceQuota', 'resourcequotas');
const POD_GROUPS = ['scheduling.volcano.sh/v1beta1', 'scheduling.x-k8s.io/v1alpha1'].map((version) =>
  defineResource<Admission>(version, 'PodGroup', 'podgroups'),
);
const WORKLOADS = ['v1beta2', 'v1beta1'].map((version) =>
  defineResource<Admission>(`kueue.x-k8s.io/${version}`, 'Workload', 'workloads'),
);

/** Reads what could explain a job. A refusal is noted in `unseen`, and never thrown. */
export async function gatherJob(
  client: KubeClient,
  kind: TrainingKind,
  job: Stored<TrainingJob>,
): Promise<JobEvidence> {
  const { name, namespace, uid } = job.metadata;
  const witness = new Witness(client, namespace);
  const [labelled, warnings] = await Promise.all([
    witness.pods(formatSelector(jobSelector(`${kind.singular}-controller`, name))),
    witness.warnings(`uid=${uid}`),
  ]);
  // A predecessor of the same name may have left pods behind.
  const pods = labelled?.filter((pod) => (controllerOf(pod)?.uid ?? uid) === uid);
  const basics = { kind, job, pods, events: warnings };
  const facts = factsOf(basics, 0);
  if (facts.condition('Succeeded')) return { ...basics, unseen: witness.unseen };

  const isOver = facts.condition('Failed') !== undefined;
  const { suspend, managedBy } = applyDefaults(kind, job).runPolicy;
  const isShort = !isOver && !suspend && facts.running < facts.wanted;
  const [{ events, nodes }, workload, podGroup, quotas, holder, leases] = await Promise.all([
    witness.aroundPods(pods),
    !isOver && (suspend || managedBy) ? findWorkload(witness, uid) : undefined,
    isShort && facts.running === 0 ? findPodGroup(witness, name) : undefined,
    isShort && facts.missing > 0 ? witness.list('quotas', Quotas) : undefined,
    isOver || suspend ? undefined : findHolder(witness, facts),
    isShort ? witness.leases(LEASE) : undefined,
  ]);
  const found = { nodes, workload, podGroup, quotas, holder, leases };
  return { ...basics, events: [...warnings, ...events], ...found, unseen: witness.unseen };
}

async function findWorkload(witness: Witness, uid: string): Promise<Admission | undefined> {
  for (const resource of WORKLOADS) {
    if (!(await witness.serves(resource))) continue;
    const labelSelector = `kueue.x-k8s.io/job-uid=${uid}`;
    return (await witness.list("Kueue's Workload", resource, { labelSelector }))?.[0];
  }
  return undefined;
}

async function findPodGroup(witness: Witness, name: string): Promise<Admission | undefined> {
  const groups = POD_GROUPS.map(async (resource) =>
    (await witness.serves(resource)) ? witness.get('the PodGroup', resource, name) : undefined,
  );
  return (await Promise.all(groups)).find(Boolean);
}

/** The operator warns once, and that event can both outlast the obstacle and expire before it. So look. */
async function findHolder(witness: Witness, facts: Facts): Promise<Stored<KubeObject> | undefined> {
  const complaint = facts.warnings.find(({ reason }) => reason === 'ErrResourceExists')?.message ?? '';
  const [, kind = 'Pod', name = firstMissing(facts)] =
    /^(Pod|Service) (\S+) already exists/.exec(complaint) ?? [];
  if (!name) return undefined;
  const holder = await witness.get<KubeObject>(`${kind} ${name}`, kind === 'Pod' ? Pods : Services, name);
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
