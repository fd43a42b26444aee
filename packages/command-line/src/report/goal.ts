import type { WaitState } from '../cluster/wait-until.ts';
import { type JobWorkload, labelOf, type ShuffleWorkload, type Workload } from '../cluster/workload.ts';
import { CommandError, ExitCode } from '../exit.ts';
import { plural } from '../terminal/text.ts';
import { outcomeOf } from './state.ts';
import { sum, summarize } from './summary.ts';

export const GOALS = ['succeeded', 'finished', 'running', 'suspended'] as const;
export type Goal = (typeof GOALS)[number];

/** Whether the workload has reached the goal. Throws once it no longer can. */
export function checkGoal(goal: Goal | undefined, workload: Workload): WaitState {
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
    Object.values(job.object.status?.replicaStatuses ?? {}).map((each) => each.succeeded ?? 0),
  );
  if (goal === 'running' && state === 'Running' && ready + succeeded >= wanted)
    return { done: `${label} is running` };
  if (goal === 'suspended' && state === 'Suspended') return { done: `${label} is suspended` };
  const counts = [
    `${ready}/${wanted} running`,
    ...(succeeded ? [`${succeeded} succeeded`] : []),
    ...(restarts ? [plural(restarts, 'restart')] : []),
  ];
  return { progress: `${label} is ${state}, ${counts.join(', ')}` };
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
