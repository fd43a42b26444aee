// Defaults for jobs. An administrator sets them for the installation, with the operator's flag `--job-default`, and for a
// namespace, with annotations on the Namespace. Both use the same keys and values.

import { parseDuration } from '@muster/kubernetes-api';
import { cleanPodPolicy, type RunPolicy } from '../training/spec.ts';
import type { FieldError } from '../validation/field-error.ts';
import { quote } from '../validation/json.ts';
import {
  annotationPath,
  AnnotationReader,
  type AnnotationResult,
  type Annotations,
  oneOf,
  unknownKeyProblems,
} from './reader.ts';
import { readPolicy, TrainingAnnotation, type TrainingPolicy } from './training-policy.ts';

/** The key of the default for each field of `spec.runPolicy` that can have one. A job sets the field itself instead. */
export const RunPolicyDefault = {
  backoffLimit: 'muster/backoff-limit',
  cleanPodPolicy: 'muster/clean-pod-policy',
  activeDeadlineSeconds: 'muster/active-deadline',
  ttlSecondsAfterFinished: 'muster/ttl-after-finished',
} as const;

const { restartRequested, ...policyKeys } = TrainingAnnotation;

/** Every key that a default can have. */
export const JOB_DEFAULT_KEYS: readonly string[] = [
  ...Object.values(policyKeys),
  ...Object.values(RunPolicyDefault),
];

export interface ParsedJobDefaults {
  /** The valid entries, as they were written. */
  readonly values: Readonly<Record<string, string>>;
  readonly policy: TrainingPolicy;
  readonly runPolicy: Pick<RunPolicy, keyof typeof RunPolicyDefault>;
  /** What is wrong with the other `muster/` entries, each of which counts as absent. */
  readonly problems: FieldError[];
}

/** Reads a Namespace's annotations, or the values of `--job-default`. It never throws, and ignores other tools' keys. */
export function readJobDefaults(annotations: Annotations): ParsedJobDefaults {
  const known = Object.entries(annotations ?? {}).filter(([key]) => JOB_DEFAULT_KEYS.includes(key));
  const reader = new AnnotationReader(Object.fromEntries(known), JOB_DEFAULT_KEYS);
  const policy = readPolicy(reader, {});
  const runPolicy = {
    backoffLimit: reader.read(RunPolicyDefault.backoffLimit, retriesOrOff)?.value,
    cleanPodPolicy: reader.read(RunPolicyDefault.cleanPodPolicy, oneOf(...cleanPodPolicy.options))?.value,
    activeDeadlineSeconds: reader.read(RunPolicyDefault.activeDeadlineSeconds, secondsOrOff(1))?.value,
    ttlSecondsAfterFinished: reader.read(RunPolicyDefault.ttlSecondsAfterFinished, secondsOrOff(0))?.value,
  };
  const valid = known.filter(([key]) => reader.problems.every(({ path }) => path !== annotationPath(key)));
  return {
    values: Object.fromEntries(valid.map(([key, text]) => [key, String(text)])),
    policy,
    runPolicy,
    problems: [...unknownKeyProblems(annotations, JOB_DEFAULT_KEYS), ...reader.problems],
  };
}

function retriesOrOff(text: string): AnnotationResult<number | undefined> {
  if (text === 'off') return { value: undefined };
  return /^(0|[1-9]\d{0,8})$/.test(text)
    ? { value: Number(text) }
    : { problem: `must be off or a whole number from 0, not ${quote(text)}` };
}

/** The fields of `runPolicy` hold whole seconds. */
function secondsOrOff(least: number): (text: string) => AnnotationResult<number | undefined> {
  return (text) => {
    if (text === 'off') return { value: undefined };
    const ms = parseDuration(text) ?? -1;
    return ms >= least * 1000
      ? { value: Math.ceil(ms / 1000) }
      : { problem: `must be off or a duration from ${least}s, such as 90m or 168h, not ${quote(text)}` };
  };
}
