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
  rule("A job has claims without a `retentionPolicy`, as torchtune's do", '', (ours, _, context) => {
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
    'A patch names what the runtime lacks, or JobSet or a Job would refuse the result',
    'stuck-',
    (ours, theirs) => ours.startsWith('refused') && theirs === 'no pods',
  ),
  rule(
    'A runtime has an empty Volcano queue, or an `envInjection` target that does not exist',
    'late-',
    (ours, theirs) => ours === 'refused runtime' && theirs === 'refused job',
  ),
  rule(
    'A name has 49 to 63 characters',
    'long-name',
    (ours, theirs) => ours === 'pods' && theirs === 'no pods',
  ),
  rule(
    'A runtime uses what is [not supported](#not-supported)',
    'unsupported-',
    (ours) => ours === 'refused runtime',
  ),
  rule(
    'A runtime uses what is [not supported](#not-supported)',
    '',
    (ours, theirs, { runtime }) =>
      !!runtime.spec?.mlPolicy?.flux && ours.startsWith('refused') && theirs === 'pods',
  ),
  rule(
    'The runtime is edited or deleted under a job',
    'runtime-deleted',
    (ours, theirs, context) =>
      theirs === 'refused suspend' && ours === 'no pods' && named(context.ours, 'Service').length === 1,
  ),
  rule(
    "A patch with a pod template's only labels is removed",
    'patch-removed',
    (ours, theirs) => ours === 'pods' && theirs === 'no pods',
  ),
  rule(
    "A failed job's `ttlSecondsAfterFinished` passes",
    'ttl-after-failure',
    (ours, theirs) => ours === 'FailedJobs' && theirs === 'pods',
  ),
];
