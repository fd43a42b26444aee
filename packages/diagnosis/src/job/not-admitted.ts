import { adviceFor } from '../advice/advice.ts';
import type { PodGroupOrWorkload } from '../evidence.ts';
import type { Finding } from '../finding.ts';
import { groupedLines } from '../pods/find-problems.ts';
import { counted, lines, quoted, sentence } from '../text.ts';
import { subjectOf } from './advice-subject.ts';
import type { Facts } from './facts.ts';
import { otherManagerOf } from './manager.ts';
import { fieldsOf } from '../advice/trainjob.ts';

// Rules for a job that is held back on purpose: by its user, by Kueue or by a gang scheduler.

const QUEUE_LABEL = 'kueue.x-k8s.io/queue-name';

export function managedElsewhere(facts: Facts): Finding | undefined {
  const { workload, job } = facts;
  const managedBy = otherManagerOf(facts);
  if (managedBy === undefined) return undefined;
  return {
    cause: 'ManagedElsewhere',
    summary: `It is managed by ${managedBy}, so its pods are not in this cluster.`,
    evidence: lines(quoted(job.status?.conditions?.at(-1)?.message), ...blockingConditions(workload)),
    next: ['Ask again with the --context of the worker cluster that it was sent to.'],
  };
}

export function queued({ runPolicy, job: { metadata }, workload }: Facts): Finding | undefined {
  const queue = workload?.spec?.queueName ?? metadata.labels?.[QUEUE_LABEL];
  if (!runPolicy.suspend || (!queue && !workload)) return undefined;
  const {
    reasons: [reason, ...rest],
    advice,
  } = admissionBlockers(workload);
  return {
    cause: 'Queued',
    summary: sentence(`It waits in Kueue's queue${queue ? ` ${queue}` : ''}${reason ? `: ${reason}` : ''}`),
    evidence: workload
      ? [`Its Workload is ${workload.metadata?.name}.`, ...rest]
      : ['No Workload was found for it.'],
    next: [
      advice,
      `See the queue: kubectl describe localqueue -n ${metadata.namespace} ${queue ?? ''}`.trim(),
    ],
  };
}

/** Why Kueue has not admitted a Workload, the main reason first, and what to do about it. */
function admissionBlockers(workload: PodGroupOrWorkload | undefined): { reasons: string[]; advice: string } {
  if (!workload)
    return {
      reasons: [],
      advice: 'Check that Kueue runs, and that its integrations.frameworks lists this kind.',
    };
  const { metadata, spec, status } = workload;
  const reasons = blockingConditions(workload);
  if (spec?.active === false) {
    const patch = `patch workload ${metadata?.name} -n ${metadata?.namespace} --type=merge -p '{"spec":{"active":true}}'`;
    return {
      reasons: ['its Workload is deactivated', ...reasons],
      advice: `Queue it again: kubectl ${patch}`,
    };
  }

  const quota = status?.conditions?.find(({ type }) => type === 'QuotaReserved');
  if (quota?.reason === 'Inadmissible')
    return { reasons, advice: 'Kueue cannot admit it until that is fixed, in the queue or in the job.' };
  const checks = (status?.admissionChecks ?? [])
    .filter(({ state }) => state !== 'Ready')
    .map(({ name, state, message }) =>
      quoted(`the admission check ${name} is ${state}${message ? `: ${message}` : ''}`),
    );
  if (quota?.status === 'True' && checks.length > 0)
    return {
      reasons: [...checks, ...reasons],
      advice: 'It has its quota, and starts once every admission check is Ready.',
    };
  return { reasons, advice: 'Kueue resumes it once it is admitted. Asking for less may get it in sooner.' };
}

export function suspended(facts: Facts): Finding | undefined {
  const { runPolicy, kubectlArgs } = facts;
  if (!runPolicy.suspend) return undefined;
  return {
    cause: 'Suspended',
    summary: 'It is suspended.',
    evidence: [`${fieldsOf(facts).suspend} is true.`],
    next: [`Resume it: kubectl muster resume ${kubectlArgs}`],
  };
}

export function waitingForGang(facts: Facts): Finding | undefined {
  const { podGroup, running, problems, pods, job, waits } = facts;
  const phase = podGroup?.status?.phase ?? 'Pending';
  const isHeld = podGroup
    ? ['Pending', 'Inqueue', 'Unknown'].includes(phase)
    : !!job.status?.lastReconcileTime && !job.status.startTime;
  const isPlaced = running > 0 || pods?.some(({ spec }) => spec?.nodeName);
  const hasOwnProblem = problems.some(({ cause }) => cause !== 'Unschedulable' && cause !== 'WaitingForGang');
  if (!isHeld || isPlaced || hasOwnProblem) return undefined;
  const { minMember, queue } = podGroup?.spec ?? {};
  const ignored = waits.find((wait) => wait.startsWith('Volcano has not looked at '));
  if (ignored) {
    const next = [
      `Check that the queue exists, and that Volcano's scheduler runs: kubectl get queues.scheduling.volcano.sh`,
    ];
    return { cause: 'WaitingForGang', summary: quoted(ignored), evidence: [], next };
  }
  return {
    cause: 'WaitingForGang',
    summary: `It waits for room for ${minMember ? counted(minMember, 'pod') : 'all its pods'} at once${queue ? `, in queue ${queue}` : ''}.`,
    evidence: lines(
      podGroup && `Its PodGroup is ${phase}.`,
      ...waits.filter((wait) => wait.startsWith('Volcano has not admitted ')).map(quoted),
      ...blockingConditions(podGroup),
      ...groupedLines(problems),
    ),
    next: adviceFor('WaitingForGang', subjectOf(facts)),
  };
}

/** Most conditions report a problem when they are False. These report one when they are True. */
const BAD_WHEN_TRUE = [
  'Evicted',
  'Preempted',
  'DeactivationTarget',
  'BlockedOnPreemptionGates',
  'Unschedulable',
];

function blockingConditions(admission: PodGroupOrWorkload | undefined): string[] {
  // Kueue's NoReservation only repeats that there is no quota, and PodsReady is false for any job that has no pods.
  const conditions = (admission?.status?.conditions ?? []).filter(
    ({ type, reason }) => reason !== 'NoReservation' && type !== 'PodsReady',
  );
  const bad = conditions.filter(
    ({ type = '', status }) => (status === 'True') === BAD_WHEN_TRUE.includes(type),
  );
  return [...new Set(lines(...bad.map(({ message, reason }) => quoted(message || reason))))];
}
