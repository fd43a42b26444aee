import { RECORD_ANNOTATION, ServerAnnotation, type ShuffleService } from '@muster/crd-schema';
import {
  hasStatus,
  type KubeClient,
  type ObjectRef,
  Pods,
  type Resource,
  StatefulSets,
} from '@muster/kube-client';
import { serverSetName } from '@muster/rss-controller';
import { refreshRecord } from '../records.ts';
import { listPods, listWorkloads, type Workload } from '../workloads.ts';
import type { StepContext } from './step.ts';

export async function refreshRecords({ client }: StepContext, workloads: readonly Workload[]): Promise<void> {
  for (const workload of workloads) {
    const body = refreshRecord(workload);
    if (body) await patchIfExists(client, workload.resource, workload.object.metadata, body);
  }
}

/**
 * Leaves each shuffle service at rest, as the Go controller expects to find it. In the phase Upgrading the Go
 * controller would delete shuffle servers without draining them, and it crashes on a StatefulSet that has no partition.
 */
export async function releaseShuffleServices(context: StepContext): Promise<void> {
  const { client } = context;
  const podsOf = await listPods(client, ['shuffle']);
  for (const workload of await listWorkloads(client, ['shuffle'])) {
    const { resource, object } = workload;
    const { metadata } = object;
    // The record is removed last, so a shuffle service that has none needs nothing more.
    if (metadata.annotations?.[RECORD_ANNOTATION] === undefined) continue;

    const set = await client.get(StatefulSets, { ...metadata, name: serverSetName(metadata) });
    if (set?.spec?.updateStrategy?.type === 'OnDelete') {
      const updateStrategy = { type: 'RollingUpdate', rollingUpdate: { partition: set.spec.replicas } };
      await patchIfExists(client, StatefulSets, set.metadata, { spec: { updateStrategy } });
    }
    const { drain, evicting } = ServerAnnotation;
    for (const pod of podsOf(workload).filter((each) => each.metadata.annotations?.[drain] !== undefined))
      await patchIfExists(client, Pods, pod.metadata, {
        metadata: { annotations: { [drain]: null, [evicting]: null } },
      });

    const { phase } = (object as ShuffleService).status ?? {};
    const status = {
      phase: phase === 'Upgrading' ? 'Running' : phase,
      ...{ reason: null, targetKeys: null, deletedKeys: null, drains: null, conditions: null },
    };
    await patchIfExists(client, resource, metadata, { status }, 'status');
    await refreshRecords(context, [workload]);
  }
}

/** An object that has been deleted meanwhile needs no patch. */
async function patchIfExists(
  client: KubeClient,
  resource: Resource,
  ref: ObjectRef,
  body: object,
  subresource?: string,
): Promise<void> {
  try {
    await client.patch(resource, ref, { type: 'merge', body }, subresource ? { subresource } : {});
  } catch (error) {
    if (!hasStatus(error, 404)) throw error;
  }
}
