import {
  type DeleteAction,
  type Poll,
  targetOf,
  timestamp,
  warning,
  type Work,
} from '@muster/controller-runtime';
import { Pods } from '@muster/kube-client';
import { isTerminating } from '@muster/labels';
import { type CachedPod, hasEnded } from '../pods/pod-source.ts';
import { LONG_AGO, nodeProbe } from '../probes/node-probe.ts';
import type { Scene } from '../scene.ts';

const KEY = 'nodes';
/** Up to this many nodes are simply all read. Beyond it we go by the pods, which Kubernetes marks unready on a lost node. */
const FEW_NODES = 8;

export function pollNodes({ job, pods }: Scene): Poll<readonly string[]>[] {
  const graceMs = job.policy.lostNodeGraceMs;
  if (graceMs === undefined) return [];
  const nodesOf = (some: readonly CachedPod[]): string[] =>
    [...new Set(some.flatMap(({ node }) => node ?? []))].sort();
  const exposed = pods.owned.filter((pod) => isTerminating(pod) || !hasEnded(pod.phase));
  const all = nodesOf(exposed);
  const target =
    all.length <= FEW_NODES ? all : nodesOf(exposed.filter((pod) => !pod.isReady || isTerminating(pod)));
  return target.length > 0
    ? [{ key: KEY, probe: nodeProbe, target, everyMs: Math.min(Math.max(graceMs / 4, 1000), 30_000) }]
    : [];
}

/** Since when the pod's node has been unreachable, if that was longer than the grace when it was last read. */
export function lostSince({ job, observed }: Scene, { node }: CachedPod): string | undefined {
  const graceMs = job.policy.lostNodeGraceMs;
  if (graceMs === undefined || node === undefined) return undefined;
  const reading = observed.reading(nodeProbe, KEY);
  const since = reading?.value.lost.get(node);
  if (!reading || since === undefined || !(reading.startedAt - Date.parse(since) >= graceMs))
    return undefined;
  return since === LONG_AGO ? timestamp(reading.startedAt) : since;
}

/** No kubelet will confirm that these have stopped, so their names would stay taken for ever. */
export function forceOut(scene: Scene): Work {
  const { job, pods, observed, limit } = scene;
  if (job.policy.lostNodeGraceMs === undefined) return {};
  const stuck = pods.owned.filter((pod) => isTerminating(pod) && !pod.isForced && lostSince(scene, pod));
  const problem = observed.reading(nodeProbe, KEY)?.value.problem;
  return {
    standing: problem
      ? [warning('NodesUnreadable', `A lost node cannot be told, as a node cannot be read: ${problem}`)]
      : [],
    actions: stuck.slice(0, limit).map((pod): DeleteAction => ({
      verb: 'delete',
      resource: Pods,
      target: targetOf(pod),
      force: true,
      onSuccess: [
        warning(
          'ForceDeletedPod',
          `Force-deleted pod ${pod.metadata.name}, whose node ${pod.node} is unreachable`,
        ),
      ],
      onFailure: [warning('FailedDeletePod', `Could not delete pod ${pod.metadata.name}`)],
    })),
  };
}
