import type { JobConditionType } from '@muster/crd-schema';
import type { WaitState } from '../cluster/wait-until.ts';
import { labelOf, trainJobOf, type Workload } from '../cluster/workload.ts';
import { CommandError, ExitCode } from '../exit.ts';
import { someOf } from '../terminal/text.ts';
import { conditionOf, outcomeOf, stateOf } from './state.ts';

/** `--for=condition=TYPE=STATUS`. Both are compared without regard to case. */
export interface ConditionGoal {
  readonly type: string;
  readonly status: string;
}

interface Condition extends ConditionGoal {
  readonly observedGeneration?: number | undefined;
}

export const JOB_CONDITIONS: readonly JobConditionType[] = [
  'Created',
  'Running',
  'Restarting',
  'Suspended',
  'Succeeded',
  'Failed',
];

const isSame = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase();

/** A TrainJob has its own conditions, and also answers to those that a job of another kind would have. */
function conditionNamed(type: string, workload: Workload): Condition | undefined {
  const conditions: readonly Condition[] = [
    ...(trainJobOf(workload)?.object.status?.conditions ?? []),
    ...(workload.object.status?.conditions ?? []),
  ];
  return conditions.find((each) => isSame(each.type, type));
}

/** Throws once a job has ended without the condition, since the conditions of a finished job no longer change. */
export function checkCondition({ type, status }: ConditionGoal, workload: Workload): WaitState {
  const label = labelOf(workload);
  const { generation } = workload.object.metadata;
  const found = conditionNamed(type, workload);
  const isCurrent = (found?.observedGeneration ?? generation) === generation;
  if (found && isCurrent && isSame(found.status, status)) return { done: `${label} condition met` };

  const present = found ? `${found.type} is ${found.status}` : `it has no condition ${type}`;
  if (workload.type === 'shuffle' || !outcomeOf(workload))
    return { progress: `${label} is ${stateOf(workload)}, and ${present}` };
  const { type: outcome = '', message } = conditionOf(workload) ?? {};
  const why = outcome === 'Failed' && message ? `: ${message}` : '';
  throw new CommandError(`${label} ${outcome.toLowerCase()}, and ${present}${why}`, ExitCode.failed);
}

/** A warning for a condition such as a PyTorchJob's `Complete`, for which the user would wait until the job ends. */
export function neverSet({ type }: ConditionGoal, workload: Workload): string | undefined {
  const known = trainJobOf(workload) ? [...JOB_CONDITIONS, 'Complete'] : JOB_CONDITIONS;
  const isKnown = known.some((each) => isSame(each, type)) || conditionNamed(type, workload);
  if (workload.type === 'shuffle' || isKnown) return undefined;
  return `Muster never sets the condition ${type}; a job's conditions are ${someOf(known, Infinity)}`;
}
