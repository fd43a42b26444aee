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
import type { Run } from './run.ts';

export async function refreshRecords({ client }: Run, workloads: readonly Workload[]): Promise<void> {
  for (const workload of workloads) {
    const body = refreshRecord(workload);
    if (body) await amend(client, workload.resource, workload.object.metadata, body);
  }
}

/**
 * Leaves each shuffle service at rest, as the Go controller expects to find it. In the phase Upgrading it would
 * delete servers undrained, and it crashes on a StatefulSet that has no partition.
 */
export async function releaseServices(run: Run): Promise<void> {
  const { client } = run;
  const podsOf = await listPods(client, ['shuffle']);
  for (const workload of await listWorkloads(client, ['shuffle'])) {
    const { resource, object } = workload;
    const { metadata } = object;
    // The record goes last, so one without it is done.
    if (metadata.annotations?.[RECORD_ANNOTATION] === undefined) continue;

    const set = await client.get(StatefulSets, { ...metadata, name: serverSetName(metadata) });
    if (set?.spec?.updateStrategy?.type === 'OnDelete') {
      const updateStrategy = { type: 'RollingUpdate', rollingUpdate: { partition: set.spec.replicas } };
      await amend(client, StatefulSets, set.metadata, { spec: { updateStrategy } });
    }
    const { drain, evicting } = ServerAnnotation;
    for (const pod of podsOf(workload).filter((each) => each.metadata.annotations?.[drain] !== undefined))
      await amend(client, Pods, pod.metadata, {
        metadata: { annotations: { [drain]: null, [evicting]: null } },
      });

    const { phase } = (object as ShuffleService).status ?? {};
    const status = {
      phase: phase === 'Upgrading' ? 'Running' : phase,
      ...{ reason: null, targetKeys: null, deletedKeys: null, drains: null, conditions: null },
    };
    await amend(client, resource, metadata, { status }, 'status');
    await refreshRecords(run, [workload]);
  }
}

/** An object that has gone meanwhile needs nothing. */
async function amend(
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
