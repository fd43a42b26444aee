import {
  readTrainingAnnotations,
  TrainingAnnotation,
  type TrainingJob,
  type TrainingKind,
  validateJob,
} from '@muster/crd-schema';
import { TRAINING_CONFIGURATION, TRAINING_GROUP } from '../groups.ts';
import type { Hook } from '../review/hook.ts';
import { type AdmissionRequest, objectOf } from '../review/request.ts';
import { ALLOWED, type Verdict } from '../review/verdict.ts';
import { needsValidation, SAME_SPEC } from './match-conditions.ts';
import { podWarnings, verdictOn } from './validation-verdict.ts';

export function trainingHooks(kinds: readonly TrainingKind[]): Hook[] {
  return kinds.map((kind) => ({
    type: 'Validating',
    configuration: TRAINING_CONFIGURATION,
    name: hookName(kind),
    path: `/validate-${kind.apiVersion.replaceAll(/[./]/g, '-')}-${kind.singular}`,
    resource: kind,
    operations: ['CREATE', 'UPDATE'],
    entry: { matchConditions: [needsValidation(SAME_SPEC)] },
    review: (request) => reviewJob(kind, request),
  }));
}

/**
 * Names must be unique within a configuration, and two groups or versions may have a kind of the same name. Kinds in
 * `kubeflow.org/v1` keep the names that Kubeflow's webhook gives them.
 */
function hookName({ apiVersion, singular }: TrainingKind): string {
  const [group, version] = apiVersion.split('/');
  return group === TRAINING_GROUP && version === 'v1'
    ? `validator.${singular}.training-operator.kubeflow.org`
    : `validator.${singular}.${version}.${group}`;
}

export function reviewJob(kind: TrainingKind, request: AdmissionRequest): Verdict {
  if (request.operation === 'DELETE' || request.subResource) return ALLOWED;
  // The cast is safe because `validateJob` accepts any value, whatever its type says.
  const previous = (request.oldObject ?? undefined) as TrainingJob | undefined;
  // The API server has already removed every field that the installed CRD lacks, so a newer one is known to that CRD.
  const {
    errors,
    warnings,
    podErrors = [],
  } = validateJob(kind, objectOf(request), { previous, acceptNewerFields: true });
  return verdictOn(kind.kind, errors, [
    ...warnings,
    ...idleSignalWarnings(objectOf(request), previous),
    ...podWarnings(podErrors),
  ]);
}

/** The webhook does not know a job's defaults, so the warning allows for one. It is given once, and not at each update. */
function idleSignalWarnings(job: unknown, previous: unknown): string[] {
  const isIdle = (object: unknown): boolean => {
    const { policy } = readTrainingAnnotations((object as TrainingJob | undefined)?.metadata?.annotations);
    return policy.checkpointSignal !== undefined && policy.restartStrategy !== 'in-place';
  };
  const { checkpointSignal, restartStrategy } = TrainingAnnotation;
  return isIdle(job) && !isIdle(previous)
    ? [
        `${checkpointSignal} has no effect unless ${restartStrategy} is in-place, on the job or as its default`,
      ]
    : [];
}
