import { JOB_DEFAULT_KEYS, readJobDefaults, RunPolicyDefault } from '../annotations/job-defaults.ts';
import { annotationPath, type Annotations } from '../annotations/reader.ts';
import {
  readTrainingAnnotations,
  TrainingAnnotation,
  type TrainingPolicy,
} from '../annotations/training-policy.ts';
import type { JobDefaults } from '../annotations/training-record.ts';
import { own } from '../validation/json.ts';
import type { Defaulted } from './defaults.ts';
import type { TrainingKind } from './kind.ts';

/** A default that a job started with. */
export interface AppliedDefault {
  readonly key: string;
  readonly value: string;
  readonly source: 'runtime' | 'namespace' | 'installation';
  /** Why it has no effect, if it has none: the job sets this itself, or it would not let an elastic job lose a worker. */
  readonly unusedBecause?: 'SetByJob' | 'Elastic';
}

/** What holds for a job: what it sets itself, or else the default of its runtime, its namespace or the installation. */
export interface JobSettings {
  readonly policy: TrainingPolicy;
  readonly runPolicy: Defaulted['runPolicy'];
  readonly defaults: readonly AppliedDefault[];
}

/** `job` is the result of `applyDefaults`, with the job's annotations. For a stored job, `defaults` are its record's. */
export function jobSettings(
  kind: TrainingKind,
  job: Pick<Defaulted, 'spec' | 'runPolicy'> & { readonly annotations: Annotations },
  defaults: JobDefaults = {},
): JobSettings {
  const { spec, annotations } = job;
  const ofJob = readTrainingAnnotations(annotations);
  if (!defaults.runtime && !defaults.namespace && !defaults.installation)
    return { policy: ofJob.policy, runPolicy: job.runPolicy, defaults: [] };

  const ownFields = Object.entries(RunPolicyDefault).filter(([field]) => own(spec.runPolicy, field) != null);
  const ownAsDefaults = kind.takesRunPolicyAnnotations ? readJobDefaults(annotations).values : {};
  const unusedBecause = (key: string, value: string): AppliedDefault['unusedBecause'] => {
    const isAnnotated =
      own(annotations, key) !== undefined && ofJob.problems.every(({ path }) => path !== annotationPath(key));
    if (isAnnotated || key in ownAsDefaults || ownFields.some(([, fieldKey]) => fieldKey === key))
      return 'SetByJob';
    const isInPlace = key === TrainingAnnotation.restartStrategy && value === 'in-place';
    if (isInPlace && own(annotations, TrainingAnnotation.restartScope) === 'pod') return 'SetByJob';
    if (key === TrainingAnnotation.restartScope && ofJob.policy.restartStrategy === 'in-place')
      return 'SetByJob';
    // An elastic job is written to go on without some of its workers. These would restart or fail it for that.
    const needsAllReplicas =
      isInPlace ||
      (key === TrainingAnnotation.restartScope && value === 'job') ||
      (key === TrainingAnnotation.startupDeadlineMs && value !== 'off');
    return needsAllReplicas && kind.elasticMinimum?.(spec) !== undefined ? 'Elastic' : undefined;
  };

  // The record can be edited, so what it holds is validated again.
  const ofNamespace = readJobDefaults(defaults.namespace).values;
  const ofRuntime = readJobDefaults(defaults.runtime).values;
  const values = { ...readJobDefaults(defaults.installation).values, ...ofNamespace, ...ofRuntime };
  const applied = JOB_DEFAULT_KEYS.flatMap((key): AppliedDefault[] => {
    const value = values[key];
    if (value === undefined) return [];
    const reason = unusedBecause(key, value);
    const source = key in ofRuntime ? 'runtime' : key in ofNamespace ? 'namespace' : 'installation';
    return [{ key, value, source, ...(reason && { unusedBecause: reason }) }];
  });

  const inUse = applied.filter((each) => !each.unusedBecause);
  const { policy, runPolicy } = readJobDefaults(
    Object.fromEntries(inUse.map(({ key, value }) => [key, value])),
  );
  const fields = Object.entries(runPolicy).filter(([, value]) => value !== undefined);
  return {
    policy: readTrainingAnnotations(annotations, { defaults: policy }).policy,
    runPolicy: { ...job.runPolicy, ...Object.fromEntries(fields) },
    defaults: applied,
  };
}
