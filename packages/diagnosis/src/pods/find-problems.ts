import type { Stored } from '@muster/kube-client';
import { LabelKey, replicaTypeOf } from '@muster/labels';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import { describeError } from '@muster/log-errors';
import { adviceFor } from '../advice/advice.ts';
import type { AdviceSubject } from '../advice/subject.ts';
import { indexEvents } from '../events.ts';
import type { RelatedObjects } from '../evidence.ts';
import type { Cause, Finding } from '../finding.ts';
import { counted, lines, quoted, sentence } from '../text.ts';
import { containerProblem } from './containers.ts';
import { disruption, lostNode, setupFailure, unscheduled } from './placement.ts';
import { consequenceNote, isRejection, type PodProblem, type ProblemPod } from './problem.ts';

const GROUPS_SHOWN = 5;
/** The replica types whose own names would be misread. "2 nodes" would be taken for two of the cluster's Nodes. */
const NOUNS = new Map([
  ['ps', 'parameter server'],
  ['node', 'node pod'],
]);

/**
 * Root causes first. Each group can cause the ones after it: for example, ranks crash when a peer is lost or never
 * starts.
 */
const ORDER: readonly (readonly Cause[])[] = [
  ['NodeLost'],
  ['Preempted', 'Evicted', 'OutOfMemory'],
  ['MissingVolume', 'MissingConfigMap', 'MissingSecret', 'ImagePull', 'CannotStart', 'PodRejected'],
  ['Unschedulable'],
  ['WaitingForGang', 'Queued'],
  ['CrashLoop', 'ReplicaFailed'],
  ['WaitingForMaster'],
];

export const isMaster = (pod: Pod): boolean => pod.metadata?.labels?.[LabelKey.jobRole] === 'master';

/** The pods that have a problem, with the likeliest root cause first. */
export function findPodProblems({ pods = [], events, nodes }: RelatedObjects, now: number): ProblemPod[] {
  const index = indexEvents(events);
  const rank = ({ cause }: PodProblem) => ORDER.findIndex((causes) => causes.includes(cause));
  const time = ({ at }: PodProblem) => Date.parse(at ?? '') || Number.MAX_SAFE_INTEGER;
  return pods
    .flatMap((pod): ProblemPod[] => {
      const own = index.get(pod.metadata.uid) ?? [];
      const problem =
        lostNode(pod, nodes, own) ??
        disruption(pod) ??
        rejected(pod) ??
        unscheduled(pod) ??
        containerProblem(pod, now) ??
        setupFailure(pod, own, now) ??
        failed(pod);
      return problem ? [{ ...problem, pod }] : [];
    })
    .sort(
      (a, b) => rank(a) - rank(b) || time(a) - time(b) || Number(isMaster(b.pod)) - Number(isMaster(a.pod)),
    );
}

function rejected({ status }: Pod): PodProblem | undefined {
  return status?.phase === 'Failed' && isRejection(status.message)
    ? { cause: 'PodRejected', what: `rejected by the kubelet (${status.reason})`, detail: status.message }
    : undefined;
}

function failed({ status }: Pod): PodProblem | undefined {
  const what = `failed${status?.reason ? ` (${status.reason})` : ''}`;
  return status?.phase === 'Failed' ? { cause: 'ReplicaFailed', what, detail: status.message } : undefined;
}

/** One line for each kind of problem, such as "998 workers: insufficient nvidia.com/gpu". */
export function groupedLines(problems: readonly ProblemPod[]): string[] {
  const groups = new Map<string, Stored<Pod>[]>();
  for (const { what, pod } of problems) if (!groups.get(what)?.push(pod)) groups.set(what, [pod]);
  const shown = [...groups].slice(0, GROUPS_SHOWN);
  const rest = problems.length - shown.reduce((sum, [, pods]) => sum + pods.length, 0);
  return lines(
    ...shown.map(([what, pods]) => `${who(pods)}: ${quoted(what)}`),
    rest > 0 && `${counted(rest, 'more pod')} with other problems`,
  );
}

function who(pods: readonly Stored<Pod>[]): string {
  if (pods.length === 1) return pods[0]?.metadata.name ?? '';
  const counts = new Map<string, number>();
  for (const pod of pods) {
    const type = replicaTypeOf(pod) ?? 'pod';
    counts.set(type, (counts.get(type) ?? 0) + 1);
  }
  return [...counts].map(([type, count]) => counted(count, NOUNS.get(type) ?? type)).join(' and ');
}

interface ExplainOptions {
  /** What the advice should know beyond the pod. */
  readonly subject?: AdviceSubject;
  /** Whether to say which pod failed first. */
  readonly namesFirst?: boolean;
}

/** Makes the first problem the cause, and the others the evidence. */
export function explainProblems(
  problems: readonly ProblemPod[],
  { subject, namesFirst = true }: ExplainOptions = {},
): Finding | undefined {
  const [first] = problems;
  if (!first) return undefined;
  const { cause, pod, detail, error, at, hasRestarted } = first;
  const { name, namespace } = pod.metadata;
  const node = pod.spec?.nodeName;
  const [headline = '', ...others] = groupedLines(problems);
  const where = `${name}${node ? ` on node ${node}` : ''}`;
  // The last lines of a process that ran out of memory are not why it did.
  const isSummary = error && cause !== 'OutOfMemory';
  // A container that has been restarted shows only its latest exit, and not when it first failed.
  const isFirst = namesFirst && at && !hasRestarted && cause !== 'CrashLoop';
  return {
    cause,
    summary: sentence(isSummary ? `${headline}: ${quoted(describeError(error))}` : headline),
    evidence: lines(
      detail ? `${where}: ${quoted(detail)}` : isFirst && `${name} was the first, at ${at}`,
      isSummary && problems.length > 1 && `The error is in the log of ${name}.`,
      error && !isSummary && `${name} last wrote: ${quoted(describeError(error))}`,
      consequenceNote(error),
      ...others,
    ),
    next: adviceFor(cause, { ...subject, ...first, namespace, pod: name, node, spec: pod.spec }),
    ...(error && { error }),
  };
}
