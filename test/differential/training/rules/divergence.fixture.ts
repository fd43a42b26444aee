import { MANAGED_BY_MULTIKUEUE } from '@muster/crd-schema';
import type { Difference } from '../../compare/diff.fixture.ts';
import { hasEnded, isTrue, named, podOf, type PodView } from '../../compare/view.fixture.ts';
import type { RuleContext, TrainingRule } from '../case.fixture.ts';
import { isDeepStrictEqual as same } from 'node:util';
import { kindOf } from '../jobs.fixture.ts';
import { expectedPorts, servicePorts } from './children.fixture.ts';
import { countsRunningPods, hasCorrectCounts, isSurplus } from './counts.fixture.ts';
import { groupOf } from '../actions.fixture.ts';
import { endedAs, failsPod, keepsRunning, isReplaced, isRetryable, targetGroup } from './queries.fixture.ts';

const PROGRESS = ['', 'isNew', 'status.phase', 'metadata.deletionTimestamp', 'data.discover_hosts.sh'];

/** The job's status, and which children exist and how far they are. What is in a child must still match. */
const isProgress = ({ object, path }: Difference) =>
  PROGRESS.includes(path) || (object === 'Job' && path.startsWith('status.'));

/** `holds` names the case and checks Muster's behaviour in it. */
const divergence = (
  row: string,
  holds: (context: RuleContext) => unknown,
  aspect?: string,
): TrainingRule => ({
  row,
  aspect,
  diverges: true,
  explains: (difference, context) => isProgress(difference) && !!holds(context) && countsRunningPods(context),
});

const phaseBefore = ({ before, action }: RuleContext) =>
  'name' in action && podOf(before, action.name)?.status?.phase;
const followsPolicy = (s: RuleContext) => (isRetryable(s) ? isReplaced(s) : endedAs('Failed', s));

export const DIVERGENCE_RULES: TrainingRule[] = [
  divergence(
    "A JAXJob or MPIJob has MultiKueue's `managedBy`",
    ({ job, ours }) =>
      ['JAXJob', 'MPIJob'].includes(job.kind) &&
      job.spec.runPolicy?.managedBy === MANAGED_BY_MULTIKUEUE &&
      Object.keys(ours).length === 1 &&
      !ours.Job?.status.state,
  ),
  divergence('`backoffLimit` with replaced pods', (s) => {
    const spent = s.actions.filter(
      (action) => action.verb === 'restart' || (failsPod(action) && action.verb !== 'drain'),
    );
    const limit = s.job.spec.runPolicy?.backoffLimit ?? Infinity;
    return (
      failsPod(s.action) &&
      s.action.verb !== 'drain' &&
      isRetryable(s) &&
      spent.length > limit &&
      endedAs('Failed', s)
    );
  }),
  divergence(
    'A running pod is deleted by someone else',
    (s) => ['remove', 'drain'].includes(s.action.verb) && phaseBefore(s) === 'Running' && followsPolicy(s),
  ),
  divergence(
    'A succeeded pod is deleted',
    (s) =>
      s.action.verb === 'remove' &&
      phaseBefore(s) === 'Succeeded' &&
      !podOf(s.ours, s.action.name) &&
      keepsRunning(s) &&
      JSON.stringify(s.ours.Job?.status) === JSON.stringify(s.before.Job?.status),
  ),
  divergence(
    'An init container fails under `ExitCode`',
    (s) =>
      s.action.verb === 'failInit' &&
      targetGroup(s)?.restartPolicy === 'ExitCode' &&
      !isRetryable(s) &&
      endedAs('Failed', s),
  ),
  divergence(
    'An XGBoostJob or MXJob pod fails under `OnFailure` or `Always`',
    (s) =>
      s.job.kind === 'XGBoostJob' &&
      failsPod(s.action) &&
      ['OnFailure', 'Always'].includes(targetGroup(s)?.restartPolicy ?? '') &&
      isReplaced(s),
  ),
  divergence(
    'A `Never` pod fails while a TFJob is Restarting',
    (s) =>
      s.job.kind === 'TFJob' &&
      failsPod(s.action) &&
      targetGroup(s)?.restartPolicy === 'Never' &&
      isTrue(s.theirs, 'Restarting') &&
      endedAs('Failed', s),
  ),
  divergence(
    'An MPI launcher or worker fails',
    (s) =>
      s.job.kind === 'MPIJob' &&
      failsPod(s.action) &&
      targetGroup(s)?.restartPolicy !== 'Never' &&
      !hasEnded(s.before) &&
      followsPolicy(s),
  ),
  divergence('A pod goes after scaling or a suspension', (s) => {
    const gone = named<PodView>(s.before, 'Pod').filter(([name]) => isSurplus(s, name));
    const isRemoved = ([name]: [string, PodView]) =>
      !podOf(s.ours, name) || podOf(s.ours, name)?.metadata?.deletionTimestamp;
    return (
      s.action.verb === 'scale' &&
      gone.some(([, pod]) => pod.status?.phase !== 'Pending') &&
      gone.every(isRemoved) &&
      !isTrue(s.ours, 'Failed') &&
      hasCorrectCounts(s)
    );
  }),
  divergence(
    'Service ports',
    ({ job, ours, theirs }) => {
      const services = named(ours, 'Service').map(([name]) => name);
      const isAwkward = (name: string) => {
        const declared =
          groupOf(job, name)?.template.spec?.containers.find(
            (each) => each.name === kindOf(job).mainContainer,
          )?.ports ?? [];
        return (
          declared.some((each) => !each.name) ||
          new Set(declared.map((each) => each.containerPort)).size < declared.length
        );
      };
      return (
        services.some((name) => isAwkward(name) && !theirs[`Service/${name}`]) &&
        services.every(
          (name) =>
            podOf(ours, name) &&
            same(servicePorts(ours, { object: `Service/${name}` }), expectedPorts(job, name)),
        )
      );
    },
    'unnamed or repeated',
  ),
  divergence('`rdzvConf: []`', ({ job, ours, theirs }) => {
    const { rdzvConf } = (job.spec.elasticPolicy ?? {}) as { rdzvConf?: unknown[] };
    const worker = `${job.metadata.name}-worker-0`;
    const env = podOf(ours, worker)?.spec?.containers[0]?.env?.map(({ name }) => name) ?? [];
    return (
      rdzvConf?.length === 0 &&
      !podOf(theirs, worker) &&
      env.includes('PET_RDZV_BACKEND') &&
      !env.includes('PET_RDZV_CONF')
    );
  }),
];
