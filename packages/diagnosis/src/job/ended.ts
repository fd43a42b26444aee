import type { Finding } from '../finding.ts';
import { explain } from '../pods/survey.ts';
import { ago, lines, quoted } from '../words.ts';
import type { Facts } from './facts.ts';
import { explainIncident, lastIncident } from './incidents.ts';

// Conditions have one reason for every failure, so only the wording tells. It may be the Go operator's.
const BACKOFF_LIMIT = /has reached (its|the specified) backoff limit/;
const DEADLINE = /was active (for )?longer than (its|specified) deadline/;

export function deleting({ job: { metadata }, now }: Facts): Finding | undefined {
  if (!metadata.deletionTimestamp) return undefined;
  return {
    cause: 'Deleting',
    summary: `It was deleted ${ago(metadata.deletionTimestamp, now)}, and waits for its finalizers.`,
    evidence: metadata.finalizers?.map((name) => `Finalizer ${name}`) ?? [],
    next: ['If this lasts, check the controller that each finalizer belongs to.'],
  };
}

export function succeeded({ condition, job, now }: Facts): Finding | undefined {
  if (!condition('Succeeded')) return undefined;
  return {
    cause: 'Succeeded',
    summary: `It succeeded ${ago(job.status?.completionTime, now)}.`,
    evidence: [],
    next: [],
  };
}

export function failed(facts: Facts): Finding | undefined {
  const condition = facts.condition('Failed');
  if (!condition) return undefined;
  const summary = quoted(condition.message) || 'It failed.';
  if (condition.reason?.endsWith('FailedValidation')) {
    const next = [
      'Correct the manifest, check it with kubectl muster validate -f, and create the job again.',
    ];
    return { cause: 'InvalidSpec', summary, evidence: [], next };
  }

  const root = rootCause(facts);
  const beneath = (cause: Finding['cause'], advice: string): Finding => ({
    cause,
    summary,
    evidence: lines(root?.summary, ...(root?.evidence ?? [])),
    next: [...(root?.next ?? []), advice],
  });
  if (BACKOFF_LIMIT.test(summary))
    return beneath('BackoffLimitExceeded', 'If the failures are passing ones, raise runPolicy.backoffLimit.');
  if (DEADLINE.test(summary))
    return beneath(
      'DeadlineExceeded',
      'Raise runPolicy.activeDeadlineSeconds; time spent pending counts too.',
    );
  return (
    root ??
    beneath('Failed', `Nothing is left that tells more. Its events may: kubectl describe ${facts.target}`)
  );
}

/** An incident that the job got over is not what ended it. */
function rootCause(facts: Facts): Finding | undefined {
  const incident = lastIncident(facts);
  if (incident?.action === 'Fail') return explainIncident(incident, facts);
  const endedAt = Date.parse(facts.job.status?.completionTime ?? '');
  // Pods that are left running go on to crash, or to lose their node, long after the job has failed.
  const before = facts.troubles.filter(({ at }) => !(Date.parse(at ?? '') > endedAt));
  const failures = before.filter(({ pod }) => pod.status?.phase === 'Failed');
  const unhealed = incident && !incident.recoveredAt ? explainIncident(incident, facts) : undefined;
  return explain(failures.length > 0 ? failures : before) ?? unhealed;
}
