import { groupKindOf } from '@muster/controller-runtime/sandbox';
import {
  type JobCondition,
  type JobStatus,
  MPIJobV2beta1,
  RemoteShuffleService,
  SERVER_LABEL,
  type ShuffleService,
  shuffleServiceOf,
  trainingKinds,
} from '@muster/crd-schema';
import {
  defineResource,
  type KubeClient,
  type KubeObject,
  type ObjectRef,
  Pods,
  type Resource,
  type Stored,
} from '@muster/kube-client';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import { controllerOf, LabelKey, MPI_OPERATOR_NAME, mpiJobOfLauncher } from '@muster/labels';
import type { Group } from './installation/groups.ts';
import { titleOf } from './report.ts';

/** A training job or a shuffle service. */
export interface Workload {
  readonly group: Group;
  readonly resource: Resource;
  readonly object: Stored<KubeObject>;
  readonly title: string;
}

export const ShuffleServices = defineResource<ShuffleService>(
  RemoteShuffleService.apiVersion,
  RemoteShuffleService.kind,
  RemoteShuffleService.plural,
);

export const MpiJobs = defineResource(MPIJobV2beta1.apiVersion, MPIJobV2beta1.kind, MPIJobV2beta1.plural);

const RESOURCES: Readonly<Record<Group, readonly Resource[]>> = {
  training: trainingKinds.map(({ apiVersion, kind, plural }) => defineResource(apiVersion, kind, plural)),
  shuffle: [ShuffleServices],
  mpi: [MpiJobs],
};

const POD_SELECTORS: Readonly<Record<Group, string>> = {
  training: LabelKey.operatorName,
  shuffle: `${SERVER_LABEL}=true`,
  mpi: `${LabelKey.operatorName}=${MPI_OPERATOR_NAME}`,
};

/** Lists them in every namespace. A kind whose CRD is not installed has none. */
export async function listWorkloads(client: KubeClient, groups: readonly Group[]): Promise<Workload[]> {
  const lists = groups.flatMap((group) =>
    RESOURCES[group].map(async (resource) => {
      const objects = (await client.serves(resource)) ? await client.list(resource) : [];
      return objects.map((object) => ({
        group,
        resource,
        object,
        title: titleOf(resource.kind, object.metadata),
      }));
    }),
  );
  return (await Promise.all(lists)).flat();
}

export async function unservedTrainingKinds(client: KubeClient): Promise<string[]> {
  const isServed = await Promise.all(RESOURCES.training.map((resource) => client.serves(resource)));
  return RESOURCES.training.filter((_, at) => !isServed[at]).map(({ kind }) => kind);
}

export const shuffleServicesAmong = (workloads: readonly Workload[]): Stored<ShuffleService>[] =>
  workloads.filter(({ group }) => group === 'shuffle').map(({ object }) => object as Stored<ShuffleService>);

/** The condition with which a training job has ended, if it has. */
export function finalCondition(object: KubeObject): JobCondition | undefined {
  const { status } = object as { status?: JobStatus };
  return status?.conditions?.find(
    (each) => (each.type === 'Succeeded' || each.type === 'Failed') && each.status === 'True',
  );
}

/** Lists pods once, and returns a function that gives a job's replicas or a shuffle service's shuffle servers. */
export async function listPods(
  client: KubeClient,
  groups: readonly Group[],
): Promise<(workload: Workload) => Stored<Pod>[]> {
  const byOwner = new Map<string, Stored<Pod>[]>();
  for (const group of groups) {
    for await (const { items } of client.pages(Pods, { labelSelector: POD_SELECTORS[group] })) {
      for (const { metadata, spec, status } of items) {
        const owner = workloadOf({ metadata });
        if (!owner) continue;
        const key = ownerKeyOf(owner, { ...metadata, name: owner.name });
        const pods = byOwner.get(key) ?? [];
        pods.push({
          metadata: { ...metadata, managedFields: [] },
          spec: { containers: [], subdomain: spec?.subdomain ?? '' },
          status: { phase: status?.phase ?? '', reason: status?.reason ?? '' },
        });
        byOwner.set(key, pods);
      }
    }
  }
  return ({ resource, object }) => byOwner.get(ownerKeyOf(resource, object.metadata)) ?? [];
}

function workloadOf(
  pod: Stored<Pod>,
): (Pick<Resource, 'apiVersion' | 'kind'> & { name: string }) | undefined {
  const service = shuffleServiceOf(pod);
  if (service) return { ...ShuffleServices, name: service };
  const mpiJob = mpiJobOfLauncher(pod);
  return mpiJob ? { ...MpiJobs, name: mpiJob } : controllerOf(pod);
}

function ownerKeyOf(type: Pick<Resource, 'apiVersion' | 'kind'>, { namespace, name }: ObjectRef): string {
  return `${groupKindOf(type)}/${namespace}/${name}`;
}
