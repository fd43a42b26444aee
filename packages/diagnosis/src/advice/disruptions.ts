// Advice for a pod that the cluster took away.

import { type FailureRule, type Incident, TrainingAnnotation } from '@muster/crd-schema';
import { lines, span } from '../text.ts';
import { type AdvisedJob, type AdviceSubject, containerOf, nodeOf } from './subject.ts';
import { fieldsOf } from './trainjob.ts';

const FREE_RETRY = '{action: RestartFree, reasons: [Disrupted]}';

export function forEviction(subject: AdviceSubject): string[] {
  const { reason = '', detail = '', incident } = subject;
  if (reason === 'StorageLimitExceeded' || /(emptydir|ephemeral).*\blimit\b/i.test(detail)) {
    const limit = /emptydir/i.test(detail) ? "that emptyDir's sizeLimit" : 'its ephemeral-storage limit';
    return [`The pod exceeded a limit of its own. Write less, or raise ${limit}.`];
  }
  const remedy = evictionRemedy(`${reason} ${incident?.summary ?? ''} ${detail}`, subject);
  return [...remedy, ...toSurvive('Evicted', subject)];
}

function evictionRemedy(evidence: string, subject: AdviceSubject): string[] {
  const node = nodeOf(subject);
  if (/EvictionByEvictionAPI|Eviction API/.test(evidence))
    return [
      `The pod did nothing wrong: ${node} was drained, or something else evicted the pod through the Eviction API.`,
    ];
  if (/shutdown|shutting down/i.test(evidence)) return [`The pod did nothing wrong: ${node} was shut down.`];
  const resource = /low on (?:resource: )?(memory|ephemeral-storage)/.exec(evidence)?.[1];
  if (!resource) return [`Ask an administrator what happened on ${node}.`];
  const { requests, limits } = containerOf(subject)?.resources ?? {};
  const request = requests?.[resource] ?? limits?.[resource];
  // A container cannot use more than its limit, so a pod whose only container requests that much did not use too much.
  if (request !== undefined && request === limits?.[resource] && subject.spec?.containers.length === 1)
    return [
      `The pod stayed within its request, so ask an administrator why ${node} ran short of ${resource}.`,
    ];
  return [
    `The node ran short of ${resource}. ${request ? `Raise the request from ${request} to what` : `Request the ${resource} that`} the pod really uses.`,
  ];
}

export function forPreemption(subject: AdviceSubject): string[] {
  const name = subject.spec?.priorityClassName;
  const priority = name
    ? `Use a class with a higher priority than ${name}`
    : 'Give the pods a priorityClassName';
  return [`${priority}, or run when the cluster has room.`, ...toSurvive('Preempted', subject)];
}

/** A drain evicts a pod and does not plainly delete it, so it is not a suspect here. */
export function forDeletion(subject: AdviceSubject): string[] {
  return [
    "Find out who deleted the pod, for example in the API server's audit log.",
    ...toSurvive('Deleted', subject),
  ];
}

export function forLostNode(subject: AdviceSubject): string[] {
  const { job, incident, reason } = subject;
  const grace = job?.policy.lostNodeGraceMs;
  // The policy acts only on a node that is unreachable. A recorded failure is one that the operator has acted on.
  const isAwaited = job && !job.hasFailed && !incident && reason !== 'KubeletNotReady';
  return lines(
    `Have an administrator look at ${nodeOf(subject)}.`,
    isAwaited &&
      (grace === undefined
        ? `To have such pods replaced: kubectl annotate ${job.kubectlArgs} --overwrite ${TrainingAnnotation.lostNodeGraceMs}=5m`
        : `The operator gives up on the pod once its node has been unreachable for ${span(grace)}.`),
    ...toSurvive('NodeLost', subject),
  );
}

/** The rule that decides about this disruption. The record has Kubernetes' own reason for it only in the summary. */
function ruleFor(
  reason: string,
  rules: readonly FailureRule[],
  incident: Incident | undefined,
): FailureRule | undefined {
  const type = incident?.first?.type.toLowerCase() ?? '';
  const applies = (named: string) =>
    named === reason || named === 'Disrupted' || incident?.summary.includes(named);
  return rules.find(
    ({ reasons, exitCodes, replicaTypes }) =>
      !exitCodes && (replicaTypes?.includes(type) ?? true) && (reasons?.some(applies) ?? true),
  );
}

/** What would have let the job go on after this disruption, or spared its `backoffLimit`. */
function toSurvive(reason: string, { job, incident }: AdviceSubject): string[] {
  if (!job || incident?.action === 'RestartFree') return [];
  const { hasFailed, policy, runPolicy, restartPolicy, replicas, hasDefaultScope } = job;
  if (!hasFailed && runPolicy.backoffLimit === undefined) return [];

  if (ranOutAfterLosingWorker(job, incident)) return toRestartAsOne(incident);

  const rule = ruleFor(reason, policy.failureRules, incident);
  if (rule?.action === 'RestartFree') return [];
  if (rule)
    return [`One of its failure rules gives this the action ${rule.action}. Put ${FREE_RETRY} before it.`];

  const addRule =
    policy.failureRules.length > 0
      ? `add ${FREE_RETRY} to its failure rules`
      : `annotate the job with ${TrainingAnnotation.failureRules}: '[${FREE_RETRY}]'`;
  const uncounted = `To retry after this without counting against backoffLimit, ${addRule}.`;
  if (!hasFailed || incident?.limit) return [uncounted];
  // A failure rule would replace only this pod. Its peers would then fail for having lost it, and under `Never` that
  // ends the job. Only the job's own annotation overrides `Never`; a default does not.
  // An MPIJob v2beta1 is the exception, since its launcher is retried and starts every rank again.
  if (
    job.ssh ||
    restartPolicy !== 'Never' ||
    replicas === 1 ||
    (policy.restartScope === 'job' && !hasDefaultScope)
  )
    return [`To have such a pod replaced next time, ${addRule}.`];
  return toOverrideNever(job, incident, uncounted);
}

/** mpirun fails when it loses a worker, and that uses a retry whatever a failure rule says about the worker. */
function ranOutAfterLosingWorker({ ssh, policy }: AdvisedJob, incident: Incident | undefined): boolean {
  return !!ssh && !!incident?.limit && incident.first?.type === 'Worker' && policy.restartScope === 'pod';
}

function toRestartAsOne(incident: Incident | undefined): string[] {
  return lines(
    `The launcher used a retry for losing this worker. With the annotation ${TrainingAnnotation.restartScope}: job, the two count as one failure.`,
    wasDeleted(incident)
      ? 'A deleted pod then uses no retry.'
      : `The failure rule ${FREE_RETRY} then spares that retry.`,
  );
}

const wasDeleted = (incident: Incident | undefined): boolean =>
  incident?.summary.includes(' was deleted ') ?? false;

function toOverrideNever(job: AdvisedJob, incident: Incident | undefined, uncounted: string): string[] {
  const { runPolicy, hasDefaultScope } = job;
  return lines(
    `The annotation ${TrainingAnnotation.restartScope}: job would have saved the job, by restarting all replicas in spite of restartPolicy: Never.`,
    hasDefaultScope && 'It had that scope as a default, but only its own annotation overrides Never.',
    runPolicy.backoffLimit === undefined
      ? `It also retries after errors, so bound that with ${fieldsOf(job).backoffLimit}.`
      : !wasDeleted(incident) && uncounted,
  );
}
