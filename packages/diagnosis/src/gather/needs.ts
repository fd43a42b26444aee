// Which objects could explain a job's state. One job's are read by name and a fleet's come from lists, but both go by
// this, so that they arrive at the same cause.

import type { Pod } from '@muster/kubernetes-api/core/v1';
import { hasEnded as hasPodEnded, replicaName } from '@muster/labels';
import type { Facts } from '../job/facts.ts';
import { otherManagerOf } from '../job/manager.ts';
import { hasLauncherJob } from '../mpi/launcher-pods.ts';
import { conditionOf } from '../pods/problem.ts';
import { replicatedJobsOf } from '../trainjob/steps.ts';
import { TRAINING_LEASE, TRAINJOB_LEASE } from './resources.ts';

const MAX_NODES = 10;

/** A name that a job needs, and that another object may hold. */
export interface ContestedName {
  readonly kind: string;
  readonly name: string;
  /** Whether the operator has warned of it. If not, it is only the name of a pod that is missing. */
  readonly isReported: boolean;
}

interface Needs {
  readonly workload: boolean;
  readonly podGroup: boolean;
  readonly quotas: boolean;
  /** The name of the operator's Lease, if that is needed. */
  readonly lease: string | undefined;
  readonly jobSet: boolean;
  readonly launcherEvents: boolean;
  readonly contestedName: ContestedName | undefined;
}

/** `facts` come from the job, its pods and its own warnings. */
export function needsOf(facts: Facts): Needs {
  const hasEnded = !!(facts.condition('Failed') ?? facts.condition('Succeeded'));
  const { suspend, managedBy } = facts.runPolicy;
  const lacksRunningPods = !hasEnded && !suspend && facts.running < facts.wanted;
  const lease = facts.trainJob ? TRAINJOB_LEASE : TRAINING_LEASE;
  return {
    workload: !hasEnded && !!(suspend || managedBy || otherManagerOf(facts)),
    podGroup: lacksRunningPods && facts.running === 0,
    quotas: lacksRunningPods && facts.missing > 0,
    lease: lacksRunningPods || (!hasEnded && facts.betweenRuns.length > 0) ? lease : undefined,
    jobSet: !hasEnded && mayBeTrainers(facts),
    launcherEvents: lacksRunningPods && hasLauncherJob(facts.kind) && facts.launchers.every(hasPodEnded),
    contestedName: hasEnded || suspend ? undefined : contestedName(facts),
  };
}

/** The operator writes nothing to a TrainJob that owns a JobSet, and makes no pod for it. */
const mayBeTrainers = ({ trainJob, parsedRecord, pods }: Facts): boolean =>
  !!trainJob && parsedRecord.kind === 'absent' && !pods?.length;

/** The nodes of the pods that are not ready. That covers a lost node, since its pods are marked not ready. */
export function suspectNodes(pods: readonly Pod[] = []): string[] {
  const unready = pods.filter(
    (pod) =>
      pod.spec?.nodeName &&
      !conditionOf(pod, 'Ready', 'True') &&
      !['Succeeded', 'Failed'].includes(pod.status?.phase ?? ''),
  );
  // Only a few Nodes are read, so the likeliest lost ones come first. Pods on healthy nodes crash when a peer is
  // lost, whereas a lost node's pods keep their last status, in which the containers run.
  const seemsToRun = (pod: Pod) =>
    Number(!!pod.status?.containerStatuses?.every(({ state }) => state?.running));
  const names = unready.sort((a, b) => seemsToRun(b) - seemsToRun(a)).map(({ spec }) => spec?.nodeName ?? '');
  return [...new Set(names)].slice(0, MAX_NODES);
}

function contestedName(facts: Facts): ContestedName | undefined {
  const warning = facts.warnings.find(({ reason }) => reason === 'ErrResourceExists')?.message ?? '';
  const [reported, kind = 'Pod', name = firstMissing(facts)] =
    /^(Pod|Service) (\S+) already exists/.exec(warning) ?? [];
  return name ? { kind, name, isReported: !!reported } : undefined;
}

function firstMissing({ kind, job, dueGroups, pods, missing }: Facts): string | undefined {
  if (!pods || missing === 0) return undefined;
  const present = new Set(pods.map(({ metadata }) => metadata.name));
  for (const { type, replicas } of dueGroups) {
    // The pod of a launcher Job has a random name, which nothing else can hold.
    if (type === 'Launcher' && hasLauncherJob(kind)) continue;
    const { podsPerJob } = replicatedJobsOf(kind, job).find(({ name }) => name === type) ?? {};
    const group = { type, replicas, podsPerJob, unindexed: type === 'Launcher' };
    for (let index = 0; index < replicas; index += 1) {
      const name = replicaName(job.metadata.name, group, index);
      if (!present.has(name)) return name;
    }
  }
  return undefined;
}
