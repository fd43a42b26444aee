import { named, type PodView } from '../../compare/view.fixture.ts';
import { hasStopped } from '../../mpi/views.fixture.ts';
import { jobSetOf } from './queries.fixture.ts';
import { outcomeOf, type RuleContext, type TrainJobRule } from '../actions.fixture.ts';

/** A rule for the cases whose name starts so. Once one side alone has refused or stalled, all that follows differs. */
const rule = (
  row: string,
  start: string,
  holds: (ours: string, theirs: string, context: RuleContext) => boolean,
) => ({
  row,
  diverges: true,
  explains: (_: unknown, context: RuleContext) =>
    context.job.metadata.name.startsWith(start) &&
    holds(outcomeOf(context.ours), outcomeOf(context.theirs), context),
});

export const OUTCOME_RULES: TrainJobRule[] = [
  rule('Suspending a TrainJob with claims', '', (ours, _, context) => {
    const { verb } = context.action;
    const hasDefaultRetention = jobSetOf(context).volumeClaimPolicies?.some(
      ({ retentionPolicy }) => !retentionPolicy,
    );
    const live = named<PodView>(context.ours, 'Pod').filter(([, pod]) => !hasStopped(pod));
    return (
      !!hasDefaultRetention && (verb === 'resume' ? ours === 'pods' : verb === 'suspend' && live.length === 0)
    );
  }),
  rule(
    'A TrainJob that could never start',
    'stuck-',
    (ours, theirs) => ours.startsWith('refused') && theirs === 'no pods',
  ),
  rule(
    'A runtime that no job could use',
    'late-',
    (ours, theirs) => ours === 'refused runtime' && theirs === 'refused job',
  ),
  rule(
    'A name of 49 to 63 characters',
    'long-name',
    (ours, theirs) => ours === 'pods' && theirs === 'no pods',
  ),
  rule('Unsupported fields of a runtime', 'unsupported-', (ours) => ours === 'refused runtime'),
  rule(
    'Flux',
    '',
    (ours, theirs, { runtime }) =>
      !!runtime.spec?.mlPolicy?.flux && ours.startsWith('refused') && theirs === 'pods',
  ),
  rule(
    'A runtime that is edited or deleted',
    'runtime-deleted',
    (ours, theirs, context) =>
      theirs === 'refused suspend' && ours === 'no pods' && named(context.ours, 'Service').length === 1,
  ),
  rule('Removing a patch', 'patch-removed', (ours, theirs) => ours === 'pods' && theirs === 'no pods'),
  rule(
    'A failed TrainJob whose JobSet is gone',
    'ttl-after-failure',
    (ours, theirs) => ours === 'FailedJobs' && theirs === 'pods',
  ),
];
