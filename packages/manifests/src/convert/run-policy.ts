import {
  type FailureRule,
  MANAGED_BY_MULTIKUEUE,
  readTrainingAnnotations,
  RunPolicyDefault,
  TrainingAnnotation,
  type TrainJobSpec,
} from '@muster/crd-schema';
import { convertFailureRules } from './failure-rules.ts';
import type { Finding, SourceJob } from './source-job.ts';

/** A Job's default `backoffLimit`. */
const DEFAULT_RETRIES = 6;

// A TrainJob retries every failure until its limit is reached, so only a failure rule can end it sooner.
const FAIL: FailureRule = { action: 'Fail' };
const FAIL_UNLESS_SIGNALLED: FailureRule = { action: 'Fail', exitCodes: [[1, 127]] };

export interface ConvertedRunPolicy {
  readonly spec: Pick<TrainJobSpec, 'suspend' | 'activeDeadlineSeconds' | 'managedBy'>;
  /** To be set on the TrainJob, or removed from it where they are `undefined`. */
  readonly annotations: Readonly<Record<string, string | undefined>>;
  /** The pods' policy. It is unset for `OnFailure`, which is a runtime's default. */
  readonly restartPolicy?: 'Never';
  /** For a runtime of the job's own. Kubeflow Trainer reads this, and not the annotation. */
  readonly backoffLimit?: number;
  readonly findings: readonly Finding[];
}

/** What the job's `runPolicy` and `restartPolicy` become. A TrainJob has fields for few of them, and annotations for the rest. */
export function convertRunPolicy(job: SourceJob): ConvertedRunPolicy {
  const { restartPolicy, path } = job.chosen;
  const {
    suspend,
    managedBy,
    activeDeadlineSeconds,
    cleanPodPolicy,
    ttlSecondsAfterFinished: ttl,
  } = job.runPolicy;
  const { restartScope, failureRules } = readTrainingAnnotations(job.metadata.annotations).policy;
  // A job that asks for whole-job restarts gets them in spite of `Never`.
  const isRetried = restartPolicy !== 'Never' || restartScope === 'job';
  const retriesByRule = !isRetried && failureRules.some(({ action }) => action === 'Restart');
  const backoffLimit = isRetried || retriesByRule ? job.runPolicy.backoffLimit : 0;
  const lastRule = restartPolicy === 'ExitCode' ? FAIL_UNLESS_SIGNALLED : retriesByRule ? FAIL : undefined;
  const rules = convertFailureRules(job, lastRule);
  const seconds = (value: number | undefined) => (value === undefined ? undefined : `${value}s`);
  const findings: (Finding | false)[] = [
    restartPolicy === 'Always' && {
      path: `${path}.restartPolicy`,
      message:
        "becomes OnFailure, since a TrainJob's pods must be able to end; loop in the command if it must run again after exit code 0",
    },
    activeDeadlineSeconds === 0 && {
      path: 'spec.runPolicy.activeDeadlineSeconds',
      message: 'becomes 1, which is the least that a TrainJob allows',
    },
    backoffLimit === undefined && {
      message: `The original had no backoffLimit of its own. The TrainJob allows ${DEFAULT_RETRIES} retries, unless ${RunPolicyDefault.backoffLimit} says otherwise.`,
    },
    backoffLimit === 0 &&
      (job.runPolicy.backoffLimit ?? 0) > 0 && {
        path: 'spec.runPolicy.backoffLimit',
        message: `becomes 0, since restartPolicy: Never allowed no retry; set ${RunPolicyDefault.backoffLimit} to allow some`,
      },
  ];
  return {
    spec: {
      suspend: suspend || undefined,
      activeDeadlineSeconds: activeDeadlineSeconds === 0 ? 1 : activeDeadlineSeconds,
      managedBy: managedBy === MANAGED_BY_MULTIKUEUE ? managedBy : undefined,
    },
    annotations: {
      [TrainingAnnotation.failureRules]: rules.text,
      [RunPolicyDefault.backoffLimit]: backoffLimit?.toString(),
      [RunPolicyDefault.cleanPodPolicy]: cleanPodPolicy,
      [RunPolicyDefault.ttlSecondsAfterFinished]: seconds(ttl),
    },
    restartPolicy: restartPolicy === 'Never' || restartPolicy === 'ExitCode' ? 'Never' : undefined,
    backoffLimit,
    findings: [...findings.filter((each) => each !== false), ...rules.findings],
  };
}
