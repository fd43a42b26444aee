import { type TrainingJob, type TrainingKind, validateJob } from '@muster/crd-schema';
import { TRAINING_CONFIGURATION } from '../groups.ts';
import type { Hook } from '../review/hook.ts';
import { type AdmissionRequest, objectOf } from '../review/request.ts';
import { ALLOWED, type Verdict } from '../review/verdict.ts';
import { verdictOn } from './validation-verdict.ts';
import { SAME_SPEC, worthReviewing } from './worth-reviewing.ts';

export function trainingHooks(kinds: readonly TrainingKind[]): Hook[] {
  return kinds.map((kind) => ({
    type: 'Validating',
    configuration: TRAINING_CONFIGURATION,
    name: `validator.${kind.singular}.training-operator.kubeflow.org`,
    path: `/validate-kubeflow-org-v1-${kind.singular}`,
    resource: kind,
    operations: ['CREATE', 'UPDATE'],
    entry: { matchConditions: [worthReviewing(SAME_SPEC)] },
    review: (request) => reviewJob(kind, request),
  }));
}

export function reviewJob(kind: TrainingKind, request: AdmissionRequest): Verdict {
  if (request.operation === 'DELETE' || request.subResource) return ALLOWED;
  // Validation takes any value at all, whatever this type says.
  const previous = (request.oldObject ?? undefined) as TrainingJob | undefined;
  const { errors, warnings } = validateJob(kind, objectOf(request), { previous });
  return verdictOn(kind.kind, errors, warnings);
}
