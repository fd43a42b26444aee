import { isDeepStrictEqual as same } from 'node:util';
import type { TrainingRule } from '../case.fixture.ts';
import type { Difference } from '../../compare/diff.fixture.ts';
import { at, hasEnded, isTrue, type Job, named, type PodView } from '../../compare/view.fixture.ts';
import { countIn, hasCorrectCounts } from './counts.fixture.ts';
import { groupsOf } from '../actions.fixture.ts';
import { endedAs, isQueuedAgain } from './queries.fixture.ts';

/** Muster has an entry with no counts, or that entry's selector, where upstream has nothing. */
function isBareEntry({ path, ours, theirs }: Difference, job: Job): boolean {
  const [, type, selector] = /^status\.replicaStatuses\.(\w+)(\.selector)?$/.exec(path) ?? [];
  const labels = [
    `job-name=${job.metadata.name}`,
    `operator-name=${job.kind}-controller`,
    `replica-type=${type}`,
  ];
  const wanted = selector ? labels.map((each) => `training.kubeflow.org/${each.toLowerCase()}`).join() : {};
  return !!type && theirs === undefined && same(ours, wanted);
}

export const STATUS_RULES: TrainingRule[] = [
  {
    row: 'A job that has never started',
    explains: (d, { job, theirs }) =>
      isBareEntry(d, job) && !!theirs.Job && !theirs.Job.status.replicaStatuses,
  },
  {
    row: '`selector`, once the master has succeeded',
    explains: (d, { job, theirs }) =>
      d.path.endsWith('.Worker.selector') && isBareEntry(d, job) && isTrue(theirs, 'Succeeded'),
  },
  {
    row: 'An MPIJob has no workers',
    aspect: 'status',
    explains: (d, { job }) =>
      job.kind === 'MPIJob' &&
      groupsOf(job).length === 1 &&
      at(d, 'Job', 'status.replicaStatuses.Worker') &&
      same(d.theirs, {}),
  },
  {
    row: '`lastReconcileTime`',
    explains: (d, { theirs }) =>
      at(d, 'Job', 'status.lastReconcileTime') && d.ours === undefined && !!theirs.Job?.status.startTime,
  },
  {
    row: 'MPIJob endings',
    aspect: 'reason',
    explains: (d, s) =>
      at(d, 'Job', 'status.conditions.Failed') &&
      endedAs('Failed', s) &&
      ['True MPIJobMPIJobFailed', 'True MPIJobEvicted'].includes(String(d.theirs)),
  },
  {
    row: 'MPIJob endings',
    aspect: 'counts',
    explains: (d, s) =>
      s.job.kind === 'MPIJob' &&
      countIn(d)?.[0] === 'Worker' &&
      d.theirs === undefined &&
      hasEnded(s.ours) &&
      hasCorrectCounts(s),
  },
  {
    row: 'A pod fails under `backoffLimit: 0`',
    explains: (d, s) =>
      !!countIn(d) &&
      s.job.spec.runPolicy?.backoffLimit === 0 &&
      endedAs('Failed', s) &&
      isTrue(s.theirs, 'Failed') &&
      hasCorrectCounts(s),
  },
  {
    row: "A resumed job waits in Volcano's queue",
    aspect: 'counts',
    explains: (d, s) => !!countIn(d) && d.ours === undefined && isQueuedAgain(s),
  },
  {
    row: 'A failed pod is slow to go',
    explains: (d, { ours, theirs }) =>
      at(d, 'Job', /^status\.(state|conditions\.(Running|Restarting))$/) &&
      ours.Job?.status.state === 'Restarting' &&
      !isTrue(ours, 'Running') &&
      isTrue(theirs, 'Running') &&
      named<PodView>(ours, 'Pod').some(
        ([, { metadata, status }]) => metadata?.deletionTimestamp && status?.phase === 'Failed',
      ),
  },
  {
    row: 'The last condition',
    explains(d, { ours, theirs }) {
      const states = ['Succeeded', 'Failed', 'Suspended', 'Restarting', 'Running'] as const;
      const state = states.find((type) => isTrue(ours, type)) ?? 'Created';
      return (
        at(d, 'Job', 'status.state') &&
        d.ours === state &&
        !!theirs.Job?.status.conditions?.[state]?.startsWith('True')
      );
    },
  },
  {
    row: 'Restarting, when the job ends or is suspended',
    explains: (d, { job, ours, actions }) =>
      at(d, 'Job', 'status.conditions.Restarting') &&
      d.theirs === `True ${job.kind}Restarting` &&
      ((hasEnded(ours) && d.ours === `False ${job.kind}Restarting`) ||
        (actions.some(({ verb }) => verb === 'suspend') && d.ours === `False ${job.kind}Suspended`)),
  },
  {
    row: 'A permanent exit code',
    explains: (d, s) =>
      at(d, 'Job', 'status.completionTime') &&
      endedAs('Failed', s) &&
      s.actions.some((action) => action.verb === 'exit' && action.code > 0 && action.code < 128),
  },
];
