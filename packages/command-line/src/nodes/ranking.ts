import type { Stored } from '@muster/kube-client';
import type { Node, Pod } from '@muster/kubernetes-api/core/v1';
import { hasEnded } from '@muster/labels';
import { countAccelerators } from '@muster/training-job-controller';
import { ownerKeys } from '../cluster/pods.ts';
import { replicaOf } from '../cluster/replica.ts';
import type { Workload } from '../cluster/workload.ts';
import { sum } from '../report/summary.ts';
import { nameOf, titleOf, type WorkloadName } from '../report/workload-name.ts';
import { type NodeFailure, nodeFailuresOf } from './failures.ts';

/** What is needed of a pod, so that those of a whole cluster take little memory. */
export interface PlacedPod {
  /** One of the `ownerKeys` of its workload. */
  readonly owner: string;
  /** Absent unless the pod has a node, and has not ended. */
  readonly node: string | undefined;
  readonly accelerators: number;
}

export interface NodeState {
  /** `Gone` if there is no such Node. `Unknown` is Kubernetes' word for a node that is unreachable. */
  readonly status: 'Ready' | 'NotReady' | 'Unknown' | 'Gone';
  readonly cordoned: boolean;
}

export interface RunningWorkload extends WorkloadName {
  readonly pods: number;
  readonly accelerators: number;
}

/** `status` and `cordoned` are absent if Nodes may not be read. */
export interface NodeReport extends Partial<NodeState> {
  readonly name: string;
  /** The distinct jobs that failed first here. */
  readonly failedJobs: readonly WorkloadName[];
  readonly failures: number;
  /** The same by reason, the most frequent first. */
  readonly reasons: Readonly<Record<string, number>>;
  readonly lastFailureAt: string | undefined;
  /** Newest first, and with those that do not count. */
  readonly incidents: readonly Omit<NodeFailure, 'node'>[];
  /** Absent if pods may not be listed. */
  readonly running: readonly RunningWorkload[] | undefined;
}

export interface NodeEvidence {
  readonly workloads: readonly Workload[];
  readonly pods: readonly PlacedPod[] | undefined;
  readonly states: ReadonlyMap<string, NodeState> | undefined;
}

export const acceleratorsIn = ({ spec }: Pod): number =>
  spec ? countAccelerators([{ template: { spec }, replicas: 1 }]) : 0;

export function placedPodOf(pod: Stored<Pod>): PlacedPod {
  const { owner, node } = replicaOf(pod);
  return { owner, node: hasEnded(pod) ? undefined : node, accelerators: acceleratorsIn(pod) };
}

export function nodeStateOf({ spec, status }: Node): NodeState {
  const ready = status?.conditions?.find(({ type }) => type === 'Ready')?.status;
  const known = ready === 'True' ? 'Ready' : 'NotReady';
  return {
    status: ready === 'True' || ready === 'False' ? known : 'Unknown',
    cordoned: spec?.unschedulable ?? false,
  };
}

/**
 * Every node that has a failure or a running pod, and `alsoNamed`. Distinct jobs come before failures in the order,
 * because one job that fails on a node again and again may have a bug, while several jobs point to the node.
 */
export function rankNodes(
  { workloads, pods, states }: NodeEvidence,
  alsoNamed: readonly string[] = [],
): NodeReport[] {
  const all = workloads.flatMap((each) => (each.type === 'job' ? nodeFailuresOf(each) : []));
  const failures = groupBy(all, ({ node }) => node);
  const owners = new Map(
    workloads.flatMap((each) => {
      const name = nameOf(each);
      return ownerKeys(each).map((key) => [key, name] as const);
    }),
  );
  const placed = groupBy(pods ?? [], ({ node, owner }) => (owners.has(owner) ? node : undefined));
  const runningOn = (node: string): RunningWorkload[] =>
    [...groupBy(placed.get(node) ?? [], ({ owner }) => owners.get(owner))].map(([name, own]) => ({
      ...name,
      pods: own.length,
      accelerators: sum(own.map((pod) => pod.accelerators)),
    }));
  return [...new Set([...failures.keys(), ...placed.keys(), ...alsoNamed])]
    .map((name): NodeReport => ({
      name,
      ...(states && (states.get(name) ?? { status: 'Gone', cordoned: false })),
      ...tally(failures.get(name) ?? []),
      running: pods && runningOn(name),
    }))
    .sort(
      (a, b) =>
        b.failedJobs.length - a.failedJobs.length || b.failures - a.failures || (a.name < b.name ? -1 : 1),
    );
}

function tally(all: readonly NodeFailure[]): Omit<NodeReport, 'name' | 'running'> {
  const timeOf = ({ at }: NodeFailure): number => (at ? Date.parse(at) : 0);
  const newestFirst = all.toSorted((a, b) => timeOf(b) - timeOf(a));
  const counted = newestFirst.filter(({ notCountedBecause }) => !notCountedBecause);
  const total = (failures: readonly NodeFailure[]): number => sum(failures.map(({ count }) => count));
  const reasons = [...groupBy(counted, ({ reason }) => reason)].map(
    ([reason, each]) => [reason, total(each)] as const,
  );
  return {
    failedJobs: [...new Map(counted.map(({ job }) => [titleOf(job), job])).values()],
    failures: total(counted),
    reasons: Object.fromEntries(reasons.sort(([, a], [, b]) => b - a)),
    lastFailureAt: counted[0]?.at,
    incidents: newestFirst.map(({ node, ...incident }) => incident),
  };
}

/** Node 20 has no `Map.groupBy`. An item without a key is left out. */
function groupBy<T, Key>(items: readonly T[], keyOf: (item: T) => Key | undefined): Map<Key, T[]> {
  const groups = new Map<Key, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (key !== undefined && !groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}
