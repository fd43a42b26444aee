import { MANAGED_BY_MULTIKUEUE } from '@muster/crd-schema';
import type { Difference } from '../../compare/diff.fixture.ts';
import type { Situation, TrainingRule } from '../case.fixture.ts';
import { isDeepStrictEqual as same } from 'node:util';
import { kindOf } from '../jobs.fixture.ts';
import type { PodView } from '../side.fixture.ts';
import { expectedPorts, servicePorts } from './children.fixture.ts';
import { countsRunningPods, hasTrueCounts, isSurplus } from './counts.fixture.ts';
import { groupOf, hasEnded, isTrue, named } from '../moves.fixture.ts';
import { endedAs, failsPod, goesOn, isReplaced, isRetryable, movedGroup, podOf } from './reading.fixture.ts';

const PROGRESS = ['', 'isNew', 'status.phase', 'metadata.deletionTimestamp', 'data.discover_hosts.sh'];

/** The job's status, and which children exist and how far they are. What is in a child must still match. */
const isCourse = ({ object, path }: Difference) =>
  PROGRESS.includes(path) || (object === 'Job' && path.startsWith('status.'));

/** `holds` names the case and checks what Muster made of it. */
const parting = (row: string, holds: (situation: Situation) => unknown, aspect?: string): TrainingRule => ({
  row,
  aspect,
  parts: true,
  explains: (difference, situation) =>
    isCourse(difference) && !!holds(situation) && countsRunningPods(situation),
});

const phaseBefore = ({ before, move }: Situation) =>
  'name' in move && podOf(before, move.name)?.status?.phase;
const followsPolicy = (s: Situation) => (isRetryable(s) ? isReplaced(s) : endedAs('Failed', s));

export const COURSE_RULES: TrainingRule[] = [
  parting(
    "A JAXJob or MPIJob has MultiKueue's `managedBy`",
    ({ job, ours }) =>
      ['JAXJob', 'MPIJob'].includes(job.kind) &&
      job.spec.runPolicy?.managedBy === MANAGED_BY_MULTIKUEUE &&
      Object.keys(ours).length === 1 &&
      !ours.Job?.status.state,
  ),
  parting('`backoffLimit` with replaced pods', (s) => {
    const spent = s.moves.filter(
      (move) => move.verb === 'restart' || (failsPod(move) && move.verb !== 'drain'),
    );
    const limit = s.job.spec.runPolicy?.backoffLimit ?? Infinity;
    return (
      failsPod(s.move) &&
      s.move.verb !== 'drain' &&
      isRetryable(s) &&
      spent.length > limit &&
      endedAs('Failed', s)
    );
  }),
  parting(
    'A running pod is deleted by someone else',
    (s) => ['remove', 'drain'].includes(s.move.verb) && phaseBefore(s) === 'Running' && followsPolicy(s),
  ),
  parting(
    'A succeeded pod is deleted',
    (s) =>
      s.move.verb === 'remove' &&
      phaseBefore(s) === 'Succeeded' &&
      !podOf(s.ours, s.move.name) &&
      goesOn(s) &&
      JSON.stringify(s.ours.Job?.status) === JSON.stringify(s.before.Job?.status),
  ),
  parting(
    'An init container fails under `ExitCode`',
    (s) =>
      s.move.verb === 'failInit' &&
      movedGroup(s)?.restartPolicy === 'ExitCode' &&
      !isRetryable(s) &&
      endedAs('Failed', s),
  ),
  parting(
    'An XGBoostJob or MXJob pod fails under `OnFailure` or `Always`',
    (s) =>
      s.job.kind === 'XGBoostJob' &&
      failsPod(s.move) &&
      ['OnFailure', 'Always'].includes(movedGroup(s)?.restartPolicy ?? '') &&
      isReplaced(s),
  ),
  parting(
    'A `Never` pod fails while a TFJob is Restarting',
    (s) =>
      s.job.kind === 'TFJob' &&
      failsPod(s.move) &&
      movedGroup(s)?.restartPolicy === 'Never' &&
      isTrue(s.theirs, 'Restarting') &&
      endedAs('Failed', s),
  ),
  parting(
    'An MPI launcher or worker fails',
    (s) =>
      s.job.kind === 'MPIJob' &&
      failsPod(s.move) &&
      movedGroup(s)?.restartPolicy !== 'Never' &&
      !hasEnded(s.before) &&
      followsPolicy(s),
  ),
  parting('A pod goes after scaling or a suspension', (s) => {
    const gone = named<PodView>(s.before, 'Pod').filter(([name]) => isSurplus(s, name));
    const isRemoved = ([name]: [string, PodView]) =>
      !podOf(s.ours, name) || podOf(s.ours, name)?.metadata?.deletionTimestamp;
    return (
      s.move.verb === 'scale' &&
      gone.some(([, pod]) => pod.status?.phase !== 'Pending') &&
      gone.every(isRemoved) &&
      !isTrue(s.ours, 'Failed') &&
      hasTrueCounts(s)
    );
  }),
  parting(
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
  parting('`rdzvConf: []`', ({ job, ours, theirs }) => {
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
