import { alternatives, type FieldError } from '../validation/field-error.ts';
import { quote } from '../validation/json.ts';
import { type FailureRule, readFailureRules } from './failure-rules.ts';
import { AnnotationReader, type Annotations, durationOrOff, oneOf, type AnnotationResult } from './reader.ts';

export const TrainingAnnotation = {
  restartScope: 'muster/restart-scope',
  restartStrategy: 'muster/restart-strategy',
  restartGraceMs: 'muster/restart-grace',
  checkpointSignal: 'muster/checkpoint-signal',
  failureRules: 'muster/failure-rules',
  startupDeadlineMs: 'muster/startup-deadline',
  stallTimeoutMs: 'muster/stall-timeout',
  progressText: 'muster/progress-text',
  stallAction: 'muster/stall-action',
  identicalFailureLimit: 'muster/identical-failure-limit',
  lostNodeGraceMs: 'muster/lost-node-grace',
  avoidNodeAfter: 'muster/avoid-node-after',
  finishOn: 'muster/finish-on',
  successPolicy: 'muster/success-policy',
  services: 'muster/services',
  /** This is a request and not a policy: each new value asks for one whole-job restart. */
  restartRequested: 'muster/restart-requested',
} as const;

/** The signals that programs use to be told to save their state or to stop. */
export const CHECKPOINT_SIGNALS = ['SIGUSR1', 'SIGUSR2', 'SIGTERM', 'SIGINT', 'SIGHUP', 'SIGQUIT'] as const;
export type CheckpointSignal = (typeof CHECKPOINT_SIGNALS)[number];

/** What the `muster/` annotations of a training job ask for. A field that is `undefined` is off. */
export interface TrainingPolicy {
  readonly restartScope: 'pod' | 'job';
  /** It is `recreate` if unset. With `in-place`, `restartScope` is `job`. */
  readonly restartStrategy?: 'recreate' | 'in-place' | undefined;
  /** If unset, each pod has its own `terminationGracePeriodSeconds`. */
  readonly restartGraceMs?: number | undefined;
  readonly checkpointSignal?: CheckpointSignal | undefined;
  readonly failureRules: readonly FailureRule[];
  readonly startupDeadlineMs?: number | undefined;
  readonly stallTimeoutMs?: number | undefined;
  /** Only log lines that contain this text count as progress. */
  readonly progressText?: string | undefined;
  /** It is `fail` if unset. */
  readonly stallAction?: 'fail' | 'report' | undefined;
  readonly identicalFailureLimit?: number | undefined;
  readonly lostNodeGraceMs?: number | undefined;
  readonly avoidNodeAfter?: number | undefined;
  readonly finishOn: 'pod' | 'main-container';
  readonly successPolicy: 'default' | 'all-replicas';
  readonly services: 'per-replica' | 'per-job';
  readonly restartRequested?: string | undefined;
}

export const DEFAULT_POLICY: TrainingPolicy = {
  restartScope: 'pod',
  failureRules: [],
  finishOn: 'pod',
  successPolicy: 'default',
  services: 'per-replica',
};

export interface PolicyOptions {
  /** Used where an annotation is absent or invalid. */
  readonly defaults?: TrainingPolicy;
  /** The replica types that a failure rule may name. If left out, it may name any. */
  readonly replicaTypes?: readonly string[] | undefined;
}

/** Never throws. An invalid value is listed in `problems`, and counts as absent. */
export function readTrainingAnnotations(
  annotations: Annotations,
  options: PolicyOptions = {},
): { readonly policy: TrainingPolicy; readonly problems: FieldError[] } {
  const reader = new AnnotationReader(annotations, Object.values(TrainingAnnotation));
  return { policy: readPolicy(reader, options), problems: reader.problems };
}

export function readPolicy(
  reader: AnnotationReader,
  { defaults = DEFAULT_POLICY, replicaTypes }: PolicyOptions,
): TrainingPolicy {
  const read = <Field extends keyof TrainingPolicy>(
    field: Field,
    parse: (text: string) => AnnotationResult<TrainingPolicy[Field]>,
  ) => (reader.read(TrainingAnnotation[field], parse) ?? { value: defaults[field] }).value;

  const ownScope = reader.read(TrainingAnnotation.restartScope, oneOf('pod', 'job'))?.value;
  const strategy = read('restartStrategy', (text) => restartStrategy(text, ownScope));
  // A default of `in-place` gives way to an annotation that asks for single pods to restart.
  const isOverridden = strategy === 'in-place' && ownScope === 'pod';

  return {
    restartScope: ownScope ?? (strategy === 'in-place' ? 'job' : defaults.restartScope),
    restartStrategy: isOverridden ? undefined : strategy,
    restartGraceMs: read('restartGraceMs', durationOrOff),
    checkpointSignal: read('checkpointSignal', signalOrOff),
    failureRules: read('failureRules', (text) => readFailureRules(text, replicaTypes)),
    startupDeadlineMs: read('startupDeadlineMs', durationOrOff),
    stallTimeoutMs: read('stallTimeoutMs', durationOrOff),
    progressText: read('progressText', textOrOff),
    stallAction: read('stallAction', oneOf('fail', 'report')),
    identicalFailureLimit: read('identicalFailureLimit', countOrOff),
    lostNodeGraceMs: read('lostNodeGraceMs', durationOrOff),
    avoidNodeAfter: read('avoidNodeAfter', countOrOff),
    finishOn: read('finishOn', oneOf('pod', 'main-container')),
    successPolicy: read('successPolicy', oneOf('default', 'all-replicas')),
    services: read('services', oneOf('per-replica', 'per-job')),
    restartRequested: read('restartRequested', token),
  };
}

function restartStrategy(
  text: string,
  scope: TrainingPolicy['restartScope'] | undefined,
): AnnotationResult<TrainingPolicy['restartStrategy']> {
  return text === 'in-place' && scope === 'pod'
    ? {
        problem: `in-place restarts the whole job: remove ${TrainingAnnotation.restartScope}, or set it to job`,
      }
    : oneOf('recreate', 'in-place')(text);
}

/** A name may lack its `SIG`, as in `kill -USR1`. */
function signalOrOff(text: string): AnnotationResult<CheckpointSignal | undefined> {
  const value = CHECKPOINT_SIGNALS.find((name) => name === text || name === `SIG${text}`);
  return value || text === 'off'
    ? { value }
    : { problem: `must be ${alternatives(['off', ...CHECKPOINT_SIGNALS])}, not ${quote(text)}` };
}

function countOrOff(text: string): AnnotationResult<number | undefined> {
  if (text === 'off') return { value: undefined };
  return /^[1-9]\d{0,8}$/.test(text)
    ? { value: Number(text) }
    : { problem: `must be off or a whole number from 1, not ${quote(text)}` };
}

/** Spaces count, as in `step `. A control character is refused, since no line could be seen to contain it. */
function textOrOff(text: string): AnnotationResult<string | undefined> {
  if (text === 'off') return { value: undefined };
  return text.length <= 200 && /\S/.test(text) && !/\p{Cc}/u.test(text)
    ? { value: text }
    : { problem: `must be off or one line of up to 200 characters, such as loss=, not ${quote(text)}` };
}

function token(text: string): AnnotationResult<string | undefined> {
  return text.length <= 100
    ? { value: text || undefined }
    : { problem: 'must be at most 100 characters, such as the time' };
}
