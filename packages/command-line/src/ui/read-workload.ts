import { MAX_REPLICAS, parseRanges } from '@muster/crd-schema';
import { diagnose, gatherJob, gatherJobLogs, gatherShuffleService } from '@muster/diagnosis';
import type { Stored } from '@muster/kube-client';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import { currentReplicas } from '../cluster/pods.ts';
import { rankedReplicas } from '../cluster/ranks.ts';
import { nameOf, type ReplicaRef } from '../cluster/replica-filter.ts';
import { type Replica, replicaOf } from '../cluster/replica.ts';
import type { Workload } from '../cluster/workload.ts';
import type { Context } from '../context.ts';
import { reportJob } from '../report/job.ts';
import type { TypeReport } from '../report/replicas.ts';
import { reportShuffle } from '../report/shuffle.ts';
import { outcomeOf } from '../report/state.ts';
import type { ReplicaReply, WorkloadReply } from './replies.ts';

export interface WorkloadRead {
  readonly workload: Workload;
  readonly reply: WorkloadReply;
  /** Its own pods, by the replica's name. Absent if pods cannot be listed. */
  readonly pods: ReadonlyMap<string, Replica> | undefined;
}

/** The reports of `why` and `status`, from one list of the pods. */
export async function readWorkload(context: Context, workload: Workload): Promise<WorkloadRead> {
  const { client } = context;
  const ownAmong = (pods: readonly Stored<Pod>[] | undefined): Replica[] | undefined =>
    pods && currentReplicas(workload, pods.map(replicaOf));

  if (workload.type === 'shuffle') {
    const evidence = await gatherShuffleService(client, workload.object);
    const own = ownAmong(evidence.pods);
    const [status, pods] = [reportShuffle(workload, own), own && byName(own)];
    const replicas = oneByOne(status.replicas, pods, []);
    return {
      workload,
      pods,
      reply: { type: 'shuffle', why: diagnose(evidence, context.now()), status, replicas },
    };
  }
  const evidence = await gatherJob(client, workload.kind, workload.object, workload.trainJob);
  // `why` reads no logs of a job that has succeeded, but `status` says which of its attempts have a kept log.
  const withLogs = outcomeOf(workload) === 'Succeeded' ? await gatherJobLogs(client, evidence) : evidence;
  const own = ownAmong(evidence.pods);
  const [status, pods] = [reportJob(workload, own, withLogs, context.now()), own && byName(own)];
  const replicas = oneByOne(status.replicas, pods, rankedReplicas(workload));
  return { workload, pods, reply: { type: 'job', why: diagnose(evidence, context.now()), status, replicas } };
}

/** A coordinator's old pod may still be terminating beside its replacement, which then stands for the replica. */
function byName(replicas: readonly Replica[]): Map<string, Replica> {
  const isStaying = ({ state }: Replica): number => Number(state !== 'Terminating');
  return new Map(
    replicas.toSorted((a, b) => isStaying(a) - isStaying(b)).map((each) => [nameOf(each), each]),
  );
}

function oneByOne(
  types: readonly TypeReport[],
  pods: WorkloadRead['pods'],
  ranked: readonly ReplicaRef[],
): ReplicaReply[] {
  const ranks = new Map(ranked.map((replica, rank) => [nameOf(replica), rank]));
  return types.flatMap(({ type, states }) => {
    const stateByIndex = new Map(
      states.flatMap(({ state, indexes }) =>
        [...(parseRanges(indexes, Infinity, 2 * MAX_REPLICAS) ?? [])].map((index) => [index, state] as const),
      ),
    );
    return [...stateByIndex]
      .sort(([a], [b]) => a - b)
      .map(([index, state]) => {
        const ref = { type: type.toLowerCase(), index };
        const pod = pods?.get(nameOf(ref));
        return {
          ...ref,
          rank: ranks.get(nameOf(ref)),
          state: pod?.state ?? state,
          pod: pod?.metadata.name,
          node: pod?.node,
          restarts: pod?.restarts ?? 0,
        };
      });
  });
}
