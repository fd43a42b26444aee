import type { Case as CaseOf, CaseContext, CaseRule } from '../compare/case.fixture.ts';
import type { Action } from './actions.fixture.ts';

export type Case = CaseOf<Action>;
export type RuleContext = CaseContext<Action>;
export type TrainingRule = CaseRule<Action>;
