import { isDeepStrictEqual as same } from 'node:util';
import type { Difference } from '../../compare/diff.fixture.ts';
import { at, hasEnded, isTrue } from '../../compare/view.fixture.ts';
import { isTerminating, type MpiRule, type RuleContext, runs } from '../actions.fixture.ts';
import { workersOf } from '../jobs.fixture.ts';
import { batchJobIn, launchersIn, workersIn } from '../views.fixture.ts';
import { countOf, isCount } from './queries.fixture.ts';

/** Whether Muster counts as active the workers that still run, and has otherwise kept the counts that it had. */
function keepsWorkerCount(d: Difference, { ours, before }: RuleContext): boolean {
  if (!isCount(d, 'Worker') || d.theirs !== undefined) return false;
  const field = d.path.split('.').at(-1) as 'active' | 'succeeded' | 'failed';
  const earlier = before.Job?.status.replicaStatuses?.Worker?.[field] ?? 0;
  // A worker that starts after the end is not counted.
  return d.ours === (field === 'active' ? Math.min(earlier, countOf(workersIn(ours), runs)) : earlier);
}

export const STATUS_RULES: MpiRule[] = [
  {
    row: "An MPIJob's last condition",
    explains(d, { ours }) {
      const states = ['Succeeded', 'Failed', 'Suspended', 'Running'] as const;
      // The conditions themselves are compared one by one.
      return (
        at(d, 'Job', 'status.state') && d.ours === (states.find((type) => isTrue(ours, type)) ?? 'Created')
      );
    },
  },
  {
    row: 'Entries in `replicaStatuses`',
    aspect: 'Launcher',
    explains: (d, { theirs }) =>
      at(d, 'Job', 'status.replicaStatuses.Launcher') && same(d.ours, {}) && !batchJobIn(theirs),
  },
  {
    row: 'Entries in `replicaStatuses`',
    aspect: 'Worker',
    explains: (d, { job }) =>
      at(d, 'Job', 'status.replicaStatuses.Worker') && same(d.theirs, {}) && workersOf(job) === 0,
  },
  {
    row: "The workers' counts",
    aspect: 'suspension',
    explains: (d, s) => isTrue(s.ours, 'Suspended') && keepsWorkerCount(d, s),
  },
  {
    row: 'A pod that is no longer wanted still runs',
    explains(d, { ours, theirs }) {
      const pods = isCount(d, 'Worker', 'active')
        ? workersIn(ours)
        : isCount(d, 'Launcher', 'active')
          ? launchersIn(ours)
          : [];
      const leaving = countOf(pods, (pod) => runs(pod) && isTerminating(pod));
      return (
        !hasEnded(theirs) &&
        leaving > 0 &&
        d.ours === countOf(pods, runs) &&
        Number(d.theirs ?? 0) >= Number(d.ours) - leaving
      );
    },
  },
  {
    row: "The workers' counts",
    aspect: 'end',
    explains: (d, s) => hasEnded(s.ours) && hasEnded(s.theirs) && keepsWorkerCount(d, s),
  },
];
