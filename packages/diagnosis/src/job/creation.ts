import { formatFieldErrors, isSameKind, validateJob } from '@muster/crd-schema';
import { parseQuantity } from '@muster/kubernetes-api';
import { controllerOf, hasEnded } from '@muster/labels';
import { checkSize, frameworkVersions } from '@muster/training-job-controller';
import type { ResourceQuota } from '@muster/kubernetes-api/core/v1';
import { timeOf } from '../events.ts';
import type { Finding } from '../finding.ts';
import { launcherJobName } from '../mpi/launcher-pods.ts';
import { hasExpired, noOperator, OPERATOR_GRACE_MS } from '../operator.ts';
import { quotaRemedy, refusalRemedy } from '../advice/refusals.ts';
import { ago, counted, lines, quoted, sentence } from '../text.ts';
import type { Facts } from './facts.ts';
import { invalidTrainJob } from '../trainjob/invalid.ts';

// Rules that explain why some of a job's pods or Services have not been created.

/**
 * The operator retries a refused creation well within this time, so an older warning is about a problem that has
 * ended.
 */
const MAX_WARNING_AGE_MS = 30 * 60_000;

const missingPodsEvidence = ({ missing, wanted, pods }: Facts): string[] =>
  lines(pods && missing > 0 && `Not created: ${missing} of ${counted(wanted, 'pod')}.`);

export function notReconciled(facts: Facts): Finding | undefined {
  const { job, leases, now, pods, missing, running } = facts;
  const { creationTimestamp } = job.metadata;
  const absent = (symptom: string) =>
    noOperator(facts.trainJob ? 'TrainJob operator' : 'training operator', symptom, leases, now);
  if (!job.status?.conditions?.length && !pods?.length) {
    const isLate = now - Date.parse(creationTimestamp ?? '') > OPERATOR_GRACE_MS;
    return isLate ? absent(`It was created ${ago(creationTimestamp, now)} and has no status.`) : undefined;
  }
  const writes = (job.status?.conditions ?? []).map(({ lastUpdateTime }) => lastUpdateTime);
  if (!pods || !hasExpired(leases, now, job.metadata, writes)) return undefined;
  // These would keep pods from being created by any operator, and the Lease may not be that of this job's.
  if (nameTaken(facts) ?? refused(facts) ?? invalid(facts)) return undefined;
  const reported = Object.values(job.status?.replicaStatuses ?? {}).reduce(
    (sum, { active = 0 }) => sum + active,
    0,
  );
  if (missing > 0) return absent(missingPodsEvidence(facts).join());
  if (facts.betweenRuns.length > 0)
    return absent(
      `Only the operator can start the next attempt in ${counted(facts.betweenRuns.length, 'pod')}.`,
    );
  return reported === running
    ? undefined
    : absent(`Its status counts ${counted(reported, 'running pod')}, but it has ${running}.`);
}

/**
 * The operator keeps a started job running even if its spec is invalid, so this rule applies only when pods are
 * missing.
 */
export function invalid(facts: Facts): Finding | undefined {
  const { kind, job, missing, wanted } = facts;
  if (missing === 0 && wanted > 0) return undefined;
  if (facts.trainJob) return invalidTrainJob(facts);
  const { errors } = validateJob(
    kind,
    { metadata: { name: job.metadata.name }, spec: job.spec },
    { stored: true },
  );
  const framework = frameworkVersions.find((each) => isSameKind(each.kind, kind));
  if (errors.length === 0 && framework) errors.push(...checkSize(framework, job));
  if (errors.length === 0) return undefined;
  return {
    cause: 'InvalidSpec',
    summary: sentence(`Its spec is invalid: ${quoted(formatFieldErrors(errors))}`),
    evidence: missingPodsEvidence(facts),
    next: [`Correct it: kubectl edit ${facts.kubectlArgs}`],
  };
}

export function nameTaken(facts: Facts): Finding | undefined {
  const { holder, warnings, missing, unseen } = facts;
  const next = ['Delete that object if nothing needs it, or give this job another name.'];
  if (holder) {
    const controller = controllerOf(holder);
    const whose = controller
      ? `belongs to ${controller.kind} ${controller.name}`
      : 'was made by someone else';
    const summary = `It needs the name of ${holder.kind} ${holder.metadata.name}, which ${whose}.`;
    return { cause: 'NameTaken', summary, evidence: missingPodsEvidence(facts), next };
  }
  const [latest] = warnings;
  // The warning is stale if it names a Pod or Service that could be read, because `holder` would then be set.
  const wasChecked =
    /^(Pod|Service) /.test(latest?.message ?? '') &&
    !unseen?.some(({ what }) => latest?.message?.startsWith(`${what} `));
  if (missing === 0 || latest?.reason !== 'ErrResourceExists' || wasChecked) return undefined;
  return { cause: 'NameTaken', summary: quoted(latest.message), evidence: missingPodsEvidence(facts), next };
}

export function refused(facts: Facts): Finding | undefined {
  const { warnings, waits, missing, running, wanted, now } = facts;
  const event = warnings.find(
    (each) =>
      now - Date.parse(timeOf(each)) < MAX_WARNING_AGE_MS &&
      (missing > 0
        ? each.reason?.startsWith('FailedCreate')
        : each.reason === 'FailedCreateService' && running < wanted),
  );
  // A Service's refusal, unlike a pod's, holds up nothing once every pod runs.
  const wait = running < wanted ? waits.find((each) => each.startsWith('Could not create ')) : undefined;
  const message = quoted(wait ?? event?.message);
  return message ? explainRefusal(facts, message, 'The operator keeps trying.') : undefined;
}

/** The Job controller creates the launcher's pod, so its refusal is an event on the Job, and not on the MPIJob. */
export function launcherRefused(facts: Facts): Finding | undefined {
  const { launcherEvents = [], launchers, job, now, kubectlArgs } = facts;
  const launcher = launchers.at(-1);
  if (launcher && !hasEnded(launcher)) return undefined;
  // An earlier Job had the same name. It went before the job's last start, or before its last pod was created.
  const since = [
    job.status?.startTime,
    facts.record.restartedAt,
    launcher?.metadata.creationTimestamp,
  ].reduce((latest, time) => Math.max(latest, Date.parse(time ?? '') || 0), now - MAX_WARNING_AGE_MS);
  const event = launcherEvents
    .filter((each) => each.reason === 'FailedCreate' && Date.parse(timeOf(each)) >= since)
    .sort((a, b) => timeOf(b).localeCompare(timeOf(a)))[0];
  if (!event) return undefined;
  const name = launcherJobName(job.metadata.name);
  const message = `Could not create pod for Job ${name}: ${quoted(event.message).replace(/^(\(combined from similar events\): )?Error creating: /, '')}`;
  const finding = explainRefusal(facts, message, 'The Job controller keeps trying.');
  return {
    ...finding,
    next: [
      ...finding.next,
      `A Job's template is fixed, so after editing the launcher's: kubectl muster restart ${kubectlArgs}`,
    ],
  };
}

function explainRefusal(facts: Facts, message: string, retries: string): Finding {
  const { quotas = [], job } = facts;
  const quota = /(?:exceeded|failed) quota: ([^\s,:]+)/.exec(message)?.[1];
  if (!quota) {
    return {
      cause: 'CreationRefused',
      summary: sentence(message),
      evidence: missingPodsEvidence(facts),
      next: [`${refusalRemedy(message)} ${retries}`],
    };
  }
  return {
    cause: 'QuotaExceeded',
    summary: `The quota ${quota} does not allow all that it needs.`,
    evidence: [
      ...missingPodsEvidence(facts),
      message,
      ...quotas.filter(({ metadata }) => metadata?.name === quota).flatMap(exhaustedResources),
    ],
    next: [
      quotaRemedy(message),
      `See its use: kubectl describe resourcequota -n ${job.metadata.namespace} ${quota}`,
    ],
  };
}

export function exhaustedResources({ metadata, status }: ResourceQuota): string[] {
  return Object.entries(status?.hard ?? {}).flatMap(([resource, hard]) => {
    const used = status?.used?.[resource] ?? '0';
    const isFull = (parseQuantity(used)?.nanos ?? 0n) >= (parseQuantity(hard)?.nanos ?? 0n);
    return isFull ? [`The quota ${metadata?.name} has no ${resource} left: ${used} of ${hard} used.`] : [];
  });
}
