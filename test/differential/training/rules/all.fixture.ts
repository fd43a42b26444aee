import type { TrainingRule } from '../case.fixture.ts';
import { CHILD_RULES } from './children.fixture.ts';
import { COURSE_RULES } from './courses.fixture.ts';
import { STATUS_RULES } from './status.fixture.ts';

/** Those that part the two jobs come last, so that they apply only when nothing narrower does. */
export const RULES: readonly TrainingRule[] = [...CHILD_RULES, ...STATUS_RULES, ...COURSE_RULES];
