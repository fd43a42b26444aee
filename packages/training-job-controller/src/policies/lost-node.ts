import {
  type CachedObject,
  type DeleteAction,
  type PollSource,
  relatedSource,
  slowStart,
  targetOf,
  timestamp,
  trimMetadata,
  warning,
} from '@muster/controller-runtime';
import { Nodes, Pods } from '@muster/kube-client';
import type { Node } from '@muster/kubernetes-api/core/v1';
import { isTerminating } from '@muster/labels';
import type { JobContext } from '../context.ts';
import { earliest, parseTime } from '../deadline.ts';
import { type CachedPod, hasEnded } from '../pods/cached-pod.ts';
import type { JobPolicy, PolicyPlan } from '../policy.ts';
import { describePod } from '../recovery/failure.ts';

interface CachedNode extends CachedObject {
  readonly unreachableSince: string | undefined;
}

/** On demand, so that a cluster in which no job uses this policy pays nothing for its Nodes. */
export const nodes = relatedSource<CachedNode, Node>({
  resource: Nodes,
  onDemand: true,
  trim: (node) => ({ metadata: trimMetadata(node.metadata), unreachableSince: unreachableSince(node) }),
});

/** A node whose `Ready` condition is False still has a kubelet, which will stop its pods. Only Unknown means silence. */
function unreachableSince({ spec, status }: Node): string | undefined {
  const ready = status?.conditions?.find(({ type }) => type === 'Ready');
  const taint = spec?.taints?.find(
    ({ key, timeAdded }) => key === 'node.kubernetes.io/unreachable' && timeAdded,
  );
  return (ready?.status === 'Unknown' ? ready.lastTransitionTime : undefined) ?? taint?.timeAdded;
}

const POLL_KEY = 'nodes';
const POLL_EVERY_MS = 10_000;

interface DeletedNodes {
  readonly deleted: ReadonlySet<string>;
  readonly problem?: string | undefined;
}

/**
 * Which of the named Nodes do not exist. The Node watch may lag behind the pod watch, so a Node that the cache lacks
 * may be a new one. Its pods are force-deleted only after the API server has confirmed that it is gone.
 */
export const deletedNodes: PollSource<readonly string[], DeletedNodes> = {
  async read(names, { client, signal }) {
    const deleted = new Set<string>();
    let problem: string | undefined;
    const check = async (name: string): Promise<boolean> => {
      try {
        if (!(await client.get(Nodes, { name }, { signal }))) deleted.add(name);
      } catch (error) {
        problem ??= (error as Error).message;
      }
      return problem === undefined;
    };
    await slowStart(names, check, { widest: 8, failures: 1 });
    return { deleted, problem };
  },
};

/**
 * `muster/lost-node-grace`: a pod whose node has been unreachable for that long, or has been deleted, has failed.
 * No kubelet will confirm that such a pod has stopped, so its name would stay taken unless it is force-deleted.
 */
export const lostNode: JobPolicy = {
  watches: [nodes],
  rbacRules: [{ apiGroups: [''], resources: ['nodes'], verbs: ['get', 'list', 'watch'] }],

  replicaFailure(context, replica, pod) {
    const at = lostSince(context, pod);
    if (at === undefined) return undefined;
    const summary = `${describePod(pod)} was lost with its node`;
    return { kind: 'PodUnhealthy', replica, reasons: ['NodeLost', 'Disrupted'], at, summary };
  },

  // A lost node is not the job's fault, so the pod is replaced whatever its restart policy, and no retry is used.
  decide: ({ job }, { reasons }) =>
    reasons[0] === 'NodeLost' && job.policy.lostNodeGraceMs !== undefined
      ? { action: 'RestartFree' }
      : undefined,

  whileActive: planForNodes,
  whileRestarting: planForNodes,
};

/** Since when the pod's node has been unreachable, if that is at least the grace period. A deleted Node has no grace. */
function lostSince({ job, observed, now }: JobContext, { node: name }: CachedPod): string | undefined {
  const graceMs = job.policy.lostNodeGraceMs;
  // While the watch is not synced, the cache may show a node as unreachable that has long since come back.
  if (graceMs === undefined || name === undefined || observed.watchState(nodes).kind !== 'synced')
    return undefined;
  const node = observed.find(nodes, name);
  if (node)
    return now >= (parseTime(node.unreachableSince) ?? Infinity) + graceMs
      ? node.unreachableSince
      : undefined;
  const result = observed.pollResult(deletedNodes, POLL_KEY);
  return result?.value.deleted.has(name) ? timestamp(result.startedAt) : undefined;
}

function planForNodes(context: JobContext): PolicyPlan {
  const { job, pods, observed, writeLimit, now } = context;
  const graceMs = job.policy.lostNodeGraceMs;
  if (graceMs === undefined) return {};
  const needKubelet = pods.owned.filter((pod) => isTerminating(pod) || !hasEnded(pod.phase));
  const names = [...new Set(needKubelet.flatMap(({ node }) => node ?? []))].sort();
  if (names.length === 0) return {};
  const watch = observed.watchState(nodes);
  if (watch.kind !== 'synced') return watch.kind === 'failing' ? unreadable(watch.problem) : {};

  const uncached = names.filter((name) => !observed.find(nodes, name));
  const problem = observed.pollResult(deletedNodes, POLL_KEY)?.value.problem;
  // No watch event marks the end of a grace period, so a timer has to.
  const graceEnds = names.map(
    (name) => (parseTime(observed.find(nodes, name)?.unreachableSince) ?? NaN) + graceMs,
  );
  const stuck = needKubelet.filter((pod) => isTerminating(pod) && !pod.isForced && lostSince(context, pod));
  return {
    ...(problem !== undefined && unreadable(problem)),
    actions: stuck.slice(0, writeLimit).map(forceDelete),
    polls:
      uncached.length > 0
        ? [{ key: POLL_KEY, probe: deletedNodes, target: uncached, everyMs: POLL_EVERY_MS }]
        : [],
    requeueAt: earliest(...graceEnds.filter((time) => time > now)),
  };
}

function unreadable(problem: string): PolicyPlan {
  return {
    events: [
      warning('NodesUnreadable', `A lost node cannot be detected, because a node cannot be read: ${problem}`),
    ],
  };
}

function forceDelete(pod: CachedPod): DeleteAction {
  const { name } = pod.metadata;
  return {
    verb: 'delete',
    resource: Pods,
    target: targetOf(pod),
    force: true,
    onSuccess: [
      warning('ForceDeletedPod', `Force-deleted pod ${name}, whose node ${pod.node} is unreachable`),
    ],
    onFailure: [warning('FailedDeletePod', `Could not delete pod ${name}`)],
  };
}
