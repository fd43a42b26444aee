import type { TrainJobCondition, TrainJobConditionType, TrainJobStatus } from '@muster/crd-schema';

export function conditionOf(
  status: TrainJobStatus,
  type: TrainJobConditionType,
): TrainJobCondition | undefined {
  return status.conditions?.find((each) => each.type === type);
}

/** Complete or Failed, if either is true. A job that has one never runs again. */
export function finalConditionOf(status: TrainJobStatus): TrainJobCondition | undefined {
  return status.conditions?.find(
    ({ type, status }) => (type === 'Complete' || type === 'Failed') && status === 'True',
  );
}
