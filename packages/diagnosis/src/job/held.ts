import { MANAGED_BY_OPERATOR } from '@muster/crd-schema';
import { adviceFor } from '../advice.ts';
import type { Admission } from '../evidence.ts';
import type { Finding } from '../finding.ts';
import { grouped } from '../pods/survey.ts';
import { counted, lines, quoted, sentence } from '../words.ts';
import type { Facts } from './facts.ts';

// A job that someone has chosen not to start yet.

const QUEUE_LABEL = 'kueue.x-k8s.io/queue-name';

export function managedElsewhere({
  runPolicy: { managedBy = MANAGED_BY_OPERATOR },
  workload,
  job,
}: Facts): Finding | undefined {
  if (managedBy === MANAGED_BY_OPERATOR) return undefined;
  return {
    cause: 'ManagedElsewhere',
    summary: `It is managed by ${managedBy}, so its pods are not in this cluster.`,
    evidence: lines(quoted(job.status?.conditions?.at(-1)?.message), ...obstacles(workload)),
    next: ['Ask again with the --context of the worker cluster that it was sent to.'],
  };
}

export function queued({ runPolicy, job: { metadata }, workload }: Facts): Finding | undefined {
  const queue = workload?.spec?.queueName ?? metadata.labels?.[QUEUE_LABEL];
  if (!runPolicy.suspend || (!queue && !workload)) return undefined;
  const [reason, ...rest] = obstacles(workload);
  return {
    cause: 'Queued',
    summary: sentence(`It waits in Kueue's queue${queue ? ` ${queue}` : ''}${reason ? `: ${reason}` : ''}`),
    evidence: workload
      ? [`Its Workload is ${workload.metadata?.name}.`, ...rest]
      : ['No Workload was found for it.'],
    next: [
      workload
        ? 'Kueue resumes it once it is admitted. Asking for less may get it in sooner.'
        : 'Check that Kueue runs and manages this kind.',
      `See the queue: kubectl describe localqueue -n ${metadata.namespace} ${queue ?? ''}`.trim(),
    ],
  };
}

export function suspended({ runPolicy, target }: Facts): Finding | undefined {
  if (!runPolicy.suspend) return undefined;
  return {
    cause: 'Suspended',
    summary: 'It is suspended.',
    evidence: ['spec.runPolicy.suspend is true.'],
    next: [`Resume it: kubectl muster resume ${target}`],
  };
}

export function waitingForGang({ podGroup, running, troubles, pods, job }: Facts): Finding | undefined {
  const phase = podGroup?.status?.phase ?? 'Pending';
  const isHeld = podGroup
    ? ['Pending', 'Inqueue', 'Unknown'].includes(phase)
    : !!job.status?.lastReconcileTime && !job.status.startTime;
  const isPlaced = running > 0 || pods?.some(({ spec }) => spec?.nodeName);
  const hasOwnTrouble = troubles.some(({ cause }) => cause !== 'Unschedulable' && cause !== 'WaitingForGang');
  if (!isHeld || isPlaced || hasOwnTrouble) return undefined;
  const { minMember, queue } = podGroup?.spec ?? {};
  return {
    cause: 'WaitingForGang',
    summary: `It waits for room for ${minMember ? counted(minMember, 'pod') : 'all its pods'} at once${queue ? `, in queue ${queue}` : ''}.`,
    evidence: lines(podGroup && `Its PodGroup is ${phase}.`, ...obstacles(podGroup), ...grouped(troubles)),
    next: adviceFor('WaitingForGang', {}),
  };
}

/** Most conditions are bad when false, and these when true. */
const BAD = ['Evicted', 'Unschedulable'];

function obstacles(admission: Admission | undefined): string[] {
  const conditions = admission?.status?.conditions ?? [];
  const bad = conditions.filter(({ type = '', status }) => (status === 'True') === BAD.includes(type));
  return [...new Set(lines(...bad.map(({ message, reason }) => quoted(message || reason))))];
}
