// The operator counts every incident against the node on which it began, since a job does well to avoid even a node
// from which it is often preempted. An administrator asks another question: which nodes may be faulty?

import { type Incident, trainingRecord } from '@muster/crd-schema';
import { nodeOfIncident } from '@muster/training-job-controller';
import type { JobWorkload } from '../cluster/workload.ts';
import { recordOf } from '../report/record.ts';
import { nameOf, type WorkloadName } from '../report/workload-name.ts';

/** One or more incidents of one job that began on a node. */
export interface NodeFailure {
  readonly node: string;
  readonly job: WorkloadName;
  /** `Unknown` for incidents that the job's history no longer holds. Only those have a `count` above 1. */
  readonly reason: string;
  readonly count: number;
  readonly at: string | undefined;
  readonly summary: string | undefined;
  /** Why it says nothing against the node, if it does not. */
  readonly notCountedBecause: string | undefined;
}

const NOT_THE_NODE = new Map([
  ['Preempted', 'it was preempted'],
  ['Deleted', 'someone deleted the pod'],
  ['Disrupted', 'a scheduler or controller removed the pod'],
  ['OOMKilled', 'the pod ran out of its own memory'],
  ['StorageLimitExceeded', 'the pod exceeded its own storage limit'],
]);

function whyNotCounted({ blamesNoNode, reason, summary }: Incident): string | undefined {
  if (blamesNoNode) return 'the job had the same error on another node';
  // A kubelet's eviction has the same reason. The record has Kubernetes' own reason only in the summary.
  if (reason === 'Evicted' && summary.includes('EvictionByEvictionAPI')) return 'it was drained or evicted';
  return NOT_THE_NODE.get(reason);
}

/** Every incident in the job's record that began on a node. */
export function nodeFailuresOf(workload: JobWorkload): NodeFailure[] {
  const { history = [], nodes = [] } = recordOf(trainingRecord, workload).record;
  const job = nameOf(workload);
  const kept = history.flatMap((incident): NodeFailure[] => {
    const { reason, at, summary } = incident;
    const node = nodeOfIncident(incident);
    return node
      ? [{ node, job, reason, count: 1, at, summary, notCountedBecause: whyNotCounted(incident) }]
      : [];
  });
  // `nodes` also counts incidents that have left the history, without their reasons. They were probably like those that
  // remain, so a job that is preempted day after day does not put every node that it has used in the ranking.
  const notCountedBecause = kept.some((each) => !each.notCountedBecause)
    ? undefined
    : "none of the job's known failures counts against a node";
  const older = nodes.flatMap(({ name: node, failures }): NodeFailure[] => {
    const count =
      failures - history.filter((each) => nodeOfIncident(each) === node && !each.blamesNoNode).length;
    return count > 0
      ? [{ node, job, reason: 'Unknown', count, at: undefined, summary: undefined, notCountedBecause }]
      : [];
  });
  return [...older, ...kept];
}
