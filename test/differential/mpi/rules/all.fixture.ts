import type { MpiRule } from '../actions.fixture.ts';
import { CHILD_RULES } from './children.fixture.ts';
import { ENDING_RULES } from './endings.fixture.ts';
import { GANG_RULES } from './gangs.fixture.ts';
import { LAUNCHER_RULES } from './launcher.fixture.ts';
import { STATUS_RULES } from './status.fixture.ts';

/** The first rule that explains a difference is the one that counts, so those that end a case come last. */
export const RULES: MpiRule[] = [
  ...CHILD_RULES,
  ...GANG_RULES,
  ...STATUS_RULES,
  ...LAUNCHER_RULES,
  ...ENDING_RULES,
];
