import type { TrainJobRule } from '../actions.fixture.ts';
import { CHILD_RULES } from './children.fixture.ts';
import { CONTAINER_RULES } from './containers.fixture.ts';
import { POD_GROUP_RULES } from './pod-groups.fixture.ts';
import { OUTCOME_RULES } from './outcomes.fixture.ts';
import { STATUS_RULES } from './status.fixture.ts';

export const RULES: TrainJobRule[] = [
  ...CHILD_RULES,
  ...CONTAINER_RULES,
  ...POD_GROUP_RULES,
  ...OUTCOME_RULES,
  ...STATUS_RULES,
];
