import type { Incident } from '@muster/crd-schema';
import { adviceFor } from '../advice.ts';
import type { Cause, Finding } from '../finding.ts';
import { ago, counted, lines, quoted, sentence } from '../words.ts';
import type { Facts } from './facts.ts';

const CAUSE_OF = new Map<string, Cause>([
  ['OOMKilled', 'OutOfMemory'],
  ['Evicted', 'Evicted'],
  ['Preempted', 'Preempted'],
  ['Deleted', 'PodDeleted'],
  ['NodeLost', 'NodeLost'],
  ['Stalled', 'Stalled'],
  ['StartupDeadline', 'StartupDeadline'],
  ['Requested', 'Restarting'],
]);

export const lastIncident = ({ record }: Facts): Incident | undefined => record.history?.at(-1);

export function recount({ attempt, at, summary }: Incident, now: number): string {
  return sentence(`Attempt ${attempt} ended ${ago(at, now)} because ${quoted(summary)}`);
}

/** A root cause from the record, which needs no pod. */
export function explainIncident(incident: Incident, { job, pods, record, now }: Facts): Finding {
  const { reason, first, others, at } = incident;
  const cause = CAUSE_OF.get(reason) ?? 'ReplicaFailed';
  const [earliest] = record.history ?? [];
  // A replacement has the same name, but not the log.
  const pod = pods?.find(
    ({ metadata }) =>
      metadata.name === first?.pod &&
      !metadata.deletionTimestamp &&
      Date.parse(metadata.creationTimestamp ?? '') <= Date.parse(at) &&
      (incident.action === 'Fail' || !incident.recoveredAt),
  );
  const container = pod?.status?.containerStatuses?.find(({ name }) => name === first?.container);
  const hasRestarted = !!container?.restartCount && !container.state?.terminated;
  return {
    cause,
    summary: recount(incident, now),
    evidence: lines(
      first && `First to fail: ${describeFirst(first, reason)}`,
      first?.message && `Its message: ${quoted(first.message)}`,
      !!others?.count &&
        `${counted(others.count, 'other replica')} failed after it: ${others.pods.join(', ')}${others.count > others.pods.length ? ', ...' : ''}`,
      earliest && earliest !== incident && recount(earliest, now),
    ),
    next: adviceFor(cause, {
      ...first,
      namespace: job.metadata.namespace,
      pod: pod?.metadata.name,
      hasRestarted,
    }),
  };
}

function describeFirst(
  { pod, node, container, exitCode }: NonNullable<Incident['first']>,
  reason: string,
): string {
  const facts = lines(
    node && `on node ${node}`,
    container && `container ${container}`,
    exitCode !== undefined && `exit code ${exitCode}`,
    reason,
  );
  return [pod, ...facts].join(', ');
}
