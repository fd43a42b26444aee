import type { TrainingRule } from '../case.fixture.ts';
import { CHILD_RULES } from './children.fixture.ts';
import { DIVERGENCE_RULES } from './divergence.fixture.ts';
import { STATUS_RULES } from './status.fixture.ts';

/** The divergence rules come last, so that they apply only when no narrower rule does. */
export const RULES: readonly TrainingRule[] = [...CHILD_RULES, ...STATUS_RULES, ...DIVERGENCE_RULES];
