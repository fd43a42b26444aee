import { RunPolicyDefault, TrainingAnnotation } from '@muster/crd-schema';
import { rerun } from '../advice/commands.ts';
import type { Finding } from '../finding.ts';
import { builtInLimitNote, withWorkerAsCause } from '../mpi/failed.ts';
import { sshFailureOfLauncher } from '../mpi/launcher.ts';
import { ago, counted, lines, quoted } from '../text.ts';
import { withDefaultExplained } from './defaults.ts';
import { withCorrectedSummary } from './errors.ts';
import { type Facts, lastIncident } from './facts.ts';
import { explainIncident } from './incidents.ts';
import { explainJobProblems } from './problems.ts';
import { alwaysFailedAlike, explainRepeats } from './repeated-failure.ts';
import { fieldsOf } from '../advice/trainjob.ts';
import { invalidTrainJob } from '../trainjob/invalid.ts';
import { runtimeLimitOf } from '../trainjob/limits.ts';
import { advisedTrainJobOf } from './advice-subject.ts';

// The Failed condition has the same reason for every failure, so only its message tells them apart. These match both
// Muster's wording and the Go operator's.
const BACKOFF_LIMIT = /has reached (its|the specified) backoff limit/;
const DEADLINE = /was active (for )?longer than (its|specified) deadline/;
/** More time does not help a job that ran out of it for one of these. */
const NEEDS_A_CORRECTION: readonly Finding['cause'][] = [
  'ImagePull',
  'CannotStart',
  'MissingConfigMap',
  'MissingSecret',
  'CrashLoop',
];
const IDENTICAL_FAILURES = /in a row ended with the same error/;

/** The key of the setting that ends a job with each of these causes. */
const LIMIT_BEHIND: Partial<Record<Finding['cause'], string>> = {
  BackoffLimitExceeded: RunPolicyDefault.backoffLimit,
  DeadlineExceeded: RunPolicyDefault.activeDeadlineSeconds,
  RepeatedFailure: TrainingAnnotation.identicalFailureLimit,
  Stalled: TrainingAnnotation.stallTimeoutMs,
  StartupDeadline: TrainingAnnotation.startupDeadlineMs,
};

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
  const message = withCorrectedSummary(
    condition.message ?? '',
    facts.record.history?.at(-1),
    lastIncident(facts),
  );
  const summary = quoted(message) || 'It failed.';
  if (/(FailedValidation|TrainingRuntimeNotSupported)$/.test(condition.reason ?? '')) {
    const next = invalidTrainJob(facts)?.next ?? [
      'Correct the manifest, check it with kubectl muster validate -f, and create the job again.',
    ];
    return { cause: 'InvalidSpec', summary, evidence: [], next };
  }

  const explained = explainFailure(facts, summary);
  const limit = !runtimeLimitOf(facts) && LIMIT_BEHIND[explained.cause];
  const finding = limit ? withDefaultExplained(explained, facts, limit) : explained;
  return {
    ...finding,
    next: [
      ...finding.next,
      ...leftRunning(facts),
      rerun({ ...facts, trainJob: advisedTrainJobOf(facts, lastIncident(facts)?.first?.type) }),
    ],
  };
}

/** Kubeflow's default `cleanPodPolicy` ends none of a failed job's pods. */
function leftRunning({ pods = [], runPolicy, history, kubectlArgs }: Facts): string[] {
  const count = pods.filter(
    ({ metadata, spec, status }) =>
      status?.phase === 'Running' && !metadata.deletionTimestamp && spec?.activeDeadlineSeconds !== 1,
  ).length;
  const willBeEnded =
    ['All', 'Running'].includes(runPolicy.cleanPodPolicy ?? '') || history.at(-1)?.stopsPods;
  return lines(
    count > 0 &&
      !willBeEnded &&
      `It has left ${counted(count, 'pod')} running. To end the job with its pods and logs: kubectl muster delete ${kubectlArgs}`,
  );
}

function explainFailure(facts: Facts, summary: string): Finding {
  const incident = lastIncident(facts);
  if (incident && IDENTICAL_FAILURES.test(incident.limit ?? '')) {
    const finding = explainRepeats(incident, facts);
    const limit = `That reached its ${TrainingAnnotation.identicalFailureLimit}.`;
    return { ...finding, evidence: [limit, ...finding.evidence] };
  }

  const last = rootCause(facts);
  const root = withWorkerAsCause(facts, last);
  const withRootCause = (cause: Finding['cause'], advice: string | false): Finding => ({
    ...root,
    cause,
    summary,
    evidence: lines(root?.summary, ...(root?.evidence ?? [])),
    next: lines(...(root?.next ?? []), advice),
  });
  const ofRuntime = runtimeLimitOf(facts);
  if (ofRuntime ? ofRuntime.cause === 'BackoffLimitExceeded' : BACKOFF_LIMIT.test(summary)) {
    const remedy = ofRuntime?.remedy ?? `create the job again with a higher ${fieldsOf(facts).backoffLimit}`;
    // The advice for an SSH failure says what to change, and more retries are not it.
    const finding = withRootCause(
      'BackoffLimitExceeded',
      !sshFailureOfLauncher(facts, last?.error) &&
        (alwaysFailedAlike(facts)
          ? 'It kept failing with the same error, so more retries would not have helped.'
          : `If the failures are transient, ${remedy}.`),
    );
    return { ...finding, evidence: [...finding.evidence, ...builtInLimitNote(facts)] };
  }
  if (ofRuntime) return withRootCause(ofRuntime.cause, `To allow that step more time, ${ofRuntime.remedy}.`);
  if (DEADLINE.test(summary))
    return withRootCause(
      'DeadlineExceeded',
      !(root && NEEDS_A_CORRECTION.includes(root.cause)) &&
        `Create the job again with a higher ${fieldsOf(facts).deadline}; time spent pending counts too.`,
    );
  return (
    root ??
    withRootCause(
      'Failed',
      `Neither its record nor its pods give a cause. Its events may: kubectl describe ${facts.kubectlArgs}`,
    )
  );
}

/** What ended the job. An incident from which the job recovered does not count. */
function rootCause(facts: Facts): Finding | undefined {
  const incident = lastIncident(facts);
  if (incident?.action === 'Fail') return explainIncident(incident, facts);
  const endedAt = Date.parse(facts.job.status?.completionTime ?? '');
  // Pods that are left running may crash, or lose their node, long after the job has failed. Those are not the cause.
  const before = facts.problems.filter(({ at }) => !(Date.parse(at ?? '') > endedAt));
  const failures = before.filter(({ pod }) => pod.status?.phase === 'Failed');
  const unrecovered = incident && !incident.recoveredAt ? explainIncident(incident, facts) : undefined;
  return explainJobProblems(facts, failures.length > 0 ? failures : before) ?? unrecovered;
}
