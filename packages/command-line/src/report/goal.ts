import { waitsIn } from '@muster/controller-runtime';
import { TrainingAnnotation, trainingRecord } from '@muster/crd-schema';
import type { WaitState } from '../cluster/wait-until.ts';
import { type JobWorkload, labelOf, type ShuffleWorkload, type Workload } from '../cluster/workload.ts';
import { CommandError, ExitCode } from '../exit.ts';
import { plural } from '../terminal/text.ts';
import { checkCondition, type ConditionGoal } from './condition-goal.ts';
import { recordOf } from './record.ts';
import { outcomeOf, stateOf } from './state.ts';
import { countedGroups, sum, summarize } from './summary.ts';

export const GOALS = ['succeeded', 'finished', 'running', 'suspended'] as const;
type Goal = (typeof GOALS)[number];

/** What `wait --for` takes. */
export type WaitGoal = Goal | ConditionGoal | 'delete';

/** Gives `undefined` for a text that is no goal. As in kubectl, case does not matter. */
export function parseGoal(text: string): WaitGoal | undefined {
  const [, type, status = 'True'] = /^condition=([^=]+)(?:=(true|false|unknown))?$/i.exec(text) ?? [];
  if (type) return { type, status };
  if (text.toLowerCase() === 'complete') return 'succeeded';
  return [...GOALS, 'delete' as const].find((goal) => goal === text.toLowerCase());
}

/** Whether the workload has reached the goal. Throws once it no longer can. */
export function checkGoal(goal: WaitGoal | undefined, workload: Workload): WaitState {
  if (goal === 'delete') return { progress: `${labelOf(workload)} is ${stateOf(workload)}` };
  if (typeof goal === 'object') {
    // Uniffle's own CRD prunes conditions, so readiness is judged as `--for running` judges it.
    const isReady = `${goal.type}=${goal.status}`.toLowerCase() === 'ready=true';
    return workload.type === 'shuffle' && isReady
      ? checkShuffleService(workload)
      : checkCondition(goal, workload);
  }
  if (workload.type === 'job') return checkJob(goal ?? 'succeeded', workload);
  if ((goal ?? 'running') === 'running') return checkShuffleService(workload);
  throw new CommandError(`a shuffle service is never ${goal}; use --for running`);
}

function checkJob(goal: Goal, job: JobWorkload): WaitState {
  const label = labelOf(job);
  const { state, message, ready = 0, wanted, restarts } = summarize(job, undefined);
  const outcome = outcomeOf(job);
  if (outcome) {
    const ending = `${label} ${outcome.toLowerCase()}`;
    if (goal === 'finished' || (outcome === 'Succeeded' && goal !== 'suspended')) return { done: ending };
    throw new CommandError(
      outcome === 'Failed' && message ? `${ending}: ${message}` : ending,
      ExitCode.failed,
    );
  }
  const succeeded = sum(
    countedGroups(job).map(({ type }) => job.object.status?.replicaStatuses?.[type]?.succeeded ?? 0),
  );
  // A pod whose container keeps exiting is counted as active, and only the wait in the status tells.
  const podWait = waitsIn(message).find((wait) => wait.startsWith('Pod '));
  const seemsToRun = goal === 'running' && state === 'Running';
  if (seemsToRun && awaitsRestart(job)) return { progress: `${label} is about to restart` };
  if (seemsToRun && ready + succeeded >= wanted && !podWait) return { done: `${label} is running` };
  if (goal === 'suspended' && state === 'Suspended') return { done: `${label} is suspended` };
  const counts = [
    `${ready}/${wanted} running`,
    ...(succeeded ? [`${succeeded} succeeded`] : []),
    ...(restarts ? [plural(restarts, 'restart')] : []),
  ];
  return { progress: `${label} is ${state}, ${counts.join(', ')}` };
}

/** Until the operator answers a request to restart, the status is still that of the attempt that is to end. */
function awaitsRestart(job: JobWorkload): boolean {
  const { revision, served } = recordOf(trainingRecord, job).record;
  const request = job.object.metadata.annotations?.[TrainingAnnotation.restartRequested];
  return revision > 0 && !!request && request !== served;
}

function checkShuffleService(service: ShuffleWorkload): WaitState {
  const label = labelOf(service);
  const { metadata, status } = service.object;
  const { state, message } = summarize(service, undefined);
  const detail = message ? `: ${message}` : '';
  // Uniffle's own CRD prunes `observedGeneration` and `conditions`, so both may be absent.
  const isCurrent = (status?.observedGeneration ?? metadata.generation) === metadata.generation;
  const ready = status?.conditions?.find(({ type }) => type === 'Ready');
  if (isCurrent && state === 'Failed') throw new CommandError(`${label} failed${detail}`, ExitCode.failed);
  const isReady = isCurrent && state === 'Running' && (ready ? ready.status === 'True' : !message);
  return isReady ? { done: `${label} is running` } : { progress: `${label} is ${state}${detail}` };
}
