import { at, named, type PodView } from '../../compare/view.fixture.ts';
import { conditionOf, isOver, type TrainJobRule } from '../actions.fixture.ts';
import { countsIn, jobSetOf, replicatedJobsOf } from './queries.fixture.ts';

export const STATUS_RULES: TrainJobRule[] = [
  {
    row: 'A job is resumed',
    explains: (d, { theirs }) =>
      conditionOf(theirs, 'Suspended') === 'False Resumed' &&
      at(d, 'Job', /^status\.(conditions\.Suspended|state)$/) &&
      d.ours === undefined,
  },
  {
    row: 'A finished job is suspended',
    explains: (d, { before, ours }) =>
      isOver(before) &&
      at(d, 'Job', /^status\.(conditions\.Suspended|state)$/) &&
      ours.Job?.status.state === before.Job?.status.state,
  },
  {
    row: 'A pod is being deleted',
    explains: (d, { ours }) =>
      countsIn(d)?.differing === 'active' &&
      String(d.theirs).startsWith('active=0') &&
      named<PodView>(ours, 'Pod').some(([, { metadata }]) => metadata?.deletionTimestamp),
  },
  {
    row: 'A suspended job starts its steps in order',
    explains(d, context) {
      const { name, differing } = countsIn(d) ?? {};
      const jobs = replicatedJobsOf(context);
      const isInOrder = jobSetOf(context).startupPolicy?.startupPolicyOrder === 'InOrder';
      const waits = isInOrder
        ? jobs[0]?.name !== name
        : jobs.some((job) => job.name === name && job.dependsOn);
      return differing === 'suspended' && waits && String(d.ours).endsWith('suspended=0');
    },
  },
];
