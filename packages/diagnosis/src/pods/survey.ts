import type { Stored } from '@muster/kube-client';
import { LabelKey, replicaTypeOf } from '@muster/labels';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import { adviceFor } from '../advice.ts';
import { indexEvents } from '../events.ts';
import type { Surroundings } from '../evidence.ts';
import type { Cause, Finding } from '../finding.ts';
import { counted, lines, quoted, sentence } from '../words.ts';
import { containerTrouble } from './containers.ts';
import { disruption, lostNode, unprepared, unscheduled } from './placement.ts';
import type { Trouble, TroubledPod } from './trouble.ts';

const GROUPS_SHOWN = 5;

/** Each can cause those after it: ranks crash when a peer is lost or never comes. */
const ORDER: readonly (readonly Cause[])[] = [
  ['NodeLost'],
  ['Preempted', 'Evicted', 'OutOfMemory'],
  ['MissingVolume', 'MissingConfigMap', 'MissingSecret', 'ImagePull', 'CannotStart'],
  ['Unschedulable'],
  ['WaitingForGang', 'Queued'],
  ['CrashLoop', 'ReplicaFailed'],
  ['WaitingForMaster'],
];

export const isMaster = (pod: Pod): boolean => pod.metadata?.labels?.[LabelKey.jobRole] === 'master';

/** The pods that are in trouble, with the likeliest root cause first. */
export function survey({ pods = [], events, nodes }: Surroundings, now: number): TroubledPod[] {
  const index = indexEvents(events);
  const rank = ({ cause }: Trouble) => ORDER.findIndex((causes) => causes.includes(cause));
  const time = ({ at }: Trouble) => Date.parse(at ?? '') || Number.MAX_SAFE_INTEGER;
  return pods
    .flatMap((pod): TroubledPod[] => {
      const own = index.get(pod.metadata.uid) ?? [];
      const trouble =
        lostNode(pod, nodes, own) ??
        disruption(pod) ??
        unscheduled(pod) ??
        containerTrouble(pod, now) ??
        unprepared(pod, own) ??
        failed(pod);
      return trouble ? [{ ...trouble, pod }] : [];
    })
    .sort(
      (a, b) => rank(a) - rank(b) || time(a) - time(b) || Number(isMaster(b.pod)) - Number(isMaster(a.pod)),
    );
}

function failed({ status }: Pod): Trouble | undefined {
  const what = `failed${status?.reason ? ` (${status.reason})` : ''}`;
  return status?.phase === 'Failed' ? { cause: 'ReplicaFailed', what, detail: status.message } : undefined;
}

/** One line for each kind of trouble, such as "998 workers: insufficient nvidia.com/gpu". */
export function grouped(troubles: readonly TroubledPod[]): string[] {
  const groups = new Map<string, Stored<Pod>[]>();
  for (const { what, pod } of troubles) if (!groups.get(what)?.push(pod)) groups.set(what, [pod]);
  const shown = [...groups].slice(0, GROUPS_SHOWN);
  const rest = troubles.length - shown.reduce((sum, [, pods]) => sum + pods.length, 0);
  return lines(
    ...shown.map(([what, pods]) => `${who(pods)}: ${quoted(what)}`),
    rest > 0 && `${counted(rest, 'more pod')} with other troubles`,
  );
}

function who(pods: readonly Stored<Pod>[]): string {
  if (pods.length === 1) return pods[0]?.metadata.name ?? '';
  const counts = new Map<string, number>();
  for (const pod of pods) {
    const type = replicaTypeOf(pod) ?? 'pod';
    counts.set(type, (counts.get(type) ?? 0) + 1);
  }
  return [...counts]
    .map(([type, count]) => counted(count, type === 'ps' ? 'parameter server' : type))
    .join(' and ');
}

/** The first trouble as the cause, and the rest as evidence. */
export function explain(troubles: readonly TroubledPod[]): Finding | undefined {
  const [first] = troubles;
  if (!first) return undefined;
  const { cause, pod, detail } = first;
  const { name, namespace } = pod.metadata;
  const node = pod.spec?.nodeName;
  const [headline = '', ...others] = grouped(troubles);
  return {
    cause,
    summary: sentence(headline),
    evidence: lines(
      detail
        ? `${name}${node ? ` on node ${node}` : ''}: ${quoted(detail)}`
        : first.at && `${name} was the first, at ${first.at}`,
      ...others,
    ),
    next: adviceFor(cause, { ...first, namespace, pod: name, node }),
  };
}
