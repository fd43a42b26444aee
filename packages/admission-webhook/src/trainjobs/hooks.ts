import {
  ClusterTrainingRuntime,
  type ResourceDefinition,
  TrainingRuntime,
  TrainJob,
  validateRuntime,
} from '@muster/crd-schema';
import type { KubeClient } from '@muster/kube-client';
import { TRAINER_CONFIGURATION, TRAINER_MUTATING_CONFIGURATION } from '../groups.ts';
import { needsValidation, SAME_SPEC, sameApartFrom } from '../resources/match-conditions.ts';
import { podWarnings, verdictOn } from '../resources/validation-verdict.ts';
import type { Hook } from '../review/hook.ts';
import { type AdmissionRequest, objectOf } from '../review/request.ts';
import { ALLOWED, type Verdict } from '../review/verdict.ts';
import { stampPatches } from './patch-times.ts';
import { reviewTrainJob } from './review-trainjob.ts';

/** Suspending a job frees its quota and cannot make it invalid, so it works even while the webhook is down. */
const ONLY_SUSPENDS = `${sameApartFrom('spec', 'suspend')} && object.spec.?suspend.orValue(false) == true`;

const HAS_NEW_PATCHES = {
  name: 'has-new-patches',
  expression:
    "object.?spec.?runtimePatches.hasValue() && (request.operation != 'UPDATE' || " +
    'object.?spec.?runtimePatches != oldObject.?spec.?runtimePatches)',
};

/** Trainer's installers put this label on their runtimes, so that those can be created before the webhook is up. */
const NOT_EXEMPT = {
  matchExpressions: [
    { key: 'trainer.kubeflow.org/webhook-validation', operator: 'NotIn', values: ['disabled'] },
  ],
};

/** The names and paths are those of Trainer's webhook. An installation for one `namespace` leaves cluster runtimes alone. */
export function trainerHooks(client: Pick<KubeClient, 'get'>, namespace: string | undefined): Hook[] {
  const validating = (kind: ResourceDefinition) =>
    ({
      type: 'Validating',
      configuration: TRAINER_CONFIGURATION,
      name: `validator.${kind.singular}.trainer.kubeflow.org`,
      path: `/validate-trainer-kubeflow-org-v1alpha1-${kind.singular}`,
      resource: kind,
      operations: ['CREATE', 'UPDATE'],
    }) as const;
  return [
    {
      type: 'Mutating',
      configuration: TRAINER_MUTATING_CONFIGURATION,
      name: 'defaulter.trainjob.trainer.kubeflow.org',
      path: '/mutate-trainer-kubeflow-org-v1alpha1-trainjob',
      resource: TrainJob,
      operations: ['CREATE', 'UPDATE'],
      entry: { matchConditions: [HAS_NEW_PATCHES] },
      review: (request) => stampPatches(request, new Date()),
    },
    {
      ...validating(TrainJob),
      entry: { matchConditions: [needsValidation(`${SAME_SPEC} || ${ONLY_SUSPENDS}`)] },
      review: (request) => reviewTrainJob(client, request),
    },
    ...(namespace ? [TrainingRuntime] : [TrainingRuntime, ClusterTrainingRuntime]).map((kind): Hook => ({
      ...validating(kind),
      entry: { objectSelector: NOT_EXEMPT, matchConditions: [needsValidation(SAME_SPEC)] },
      review: (request) => reviewRuntime(kind, request),
    })),
  ];
}

function reviewRuntime({ kind }: ResourceDefinition, request: AdmissionRequest): Verdict {
  if (request.operation === 'DELETE') return ALLOWED;
  const { errors, warnings, podErrors } = validateRuntime(objectOf(request), {
    previous: request.oldObject ?? undefined,
    acceptNewerFields: true,
  });
  return verdictOn(kind, errors, [...warnings, ...podWarnings(podErrors)]);
}
