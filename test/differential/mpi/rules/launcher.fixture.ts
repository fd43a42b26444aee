import type { Container, EnvVar } from '@muster/kubernetes-api/core/v1';
import { at, hasEnded, isTrue, kindIn, nameIn } from '../../compare/view.fixture.ts';
import { isTerminating, type MpiRule, type RuleContext } from '../actions.fixture.ts';
import { groupOf } from '../jobs.fixture.ts';
import { BATCH_JOB, batchJobIn, hasStopped, launchersIn } from '../views.fixture.ts';
import {
  awaitsWorkers,
  followsJobRemoval,
  has,
  isCount,
  isOfLauncher,
  isOnlyTheirs,
  launcherPath,
  retriesUsed,
} from './queries.fixture.ts';

const SUSPENDED = 'The launcher of a suspended job';
const RETRIES = 'Retries under a new Job';

/** Whether Muster's Job is younger than upstream's, or upstream's has had to make up for a deleted one. */
const hasNewJob = (context: RuleContext) => has(context, 'resume') || followsJobRemoval(context);

const containersOf = ({ ours }: RuleContext): Container[] =>
  batchJobIn(ours)?.spec?.template.spec?.containers ?? [];

export const LAUNCHER_RULES: MpiRule[] = [
  {
    row: SUSPENDED,
    aspect: 'no Job',
    explains: (d, { ours, theirs }) =>
      isOfLauncher(d) &&
      isOnlyTheirs(d) &&
      isTrue(ours, 'Suspended') &&
      !batchJobIn(ours) &&
      batchJobIn(theirs)?.spec?.suspend === true &&
      launchersIn(ours).every(([, pod]) => isTerminating(pod)),
  },
  {
    row: SUSPENDED,
    aspect: 'a new Job',
    explains: (d, s) =>
      isOfLauncher(d) && d.path === 'isNew' && d.ours === true && has(s, 'resume') && !batchJobIn(s.before),
  },
  {
    row: SUSPENDED,
    aspect: 'earlier pods',
    explains(d, s) {
      const [ours, theirs] = [s.ours, s.theirs].map((view) =>
        launchersIn(view).filter(([, pod]) => hasStopped(pod)),
      );
      // Stopped pods are numbered by age, so once Muster's earlier ones have gone, the numbers no longer pair them.
      return (
        kindIn(d) === 'Pod' &&
        nameIn(d).includes('-stopped-') &&
        has(s, 'resume') &&
        Number(ours?.length) < Number(theirs?.length)
      );
    },
  },
  {
    row: '`WaitForWorkersReady` after a suspension',
    explains: (d, s) => isOfLauncher(d) && isOnlyTheirs(d) && has(s, 'resume') && awaitsWorkers(s),
  },
  {
    row: "The launcher's template is edited while the job is suspended",
    aspect: 'image',
    explains(d, s) {
      const [, index, field] =
        /^spec\.containers\[(\d+)\]\.(image|imagePullPolicy)$/.exec(launcherPath(d) ?? '') ?? [];
      const { image } = groupOf(s.job, 'Launcher')?.template.spec?.containers[Number(index)] ?? {};
      // The API server derives the pull policy from the image's tag, which the edited image lacks.
      return has(s, 'editImage') && image === 'edited' && d.ours === (field === 'image' ? image : 'Always');
    },
  },
  {
    row: "The launcher's template is edited while the job is suspended",
    aspect: 'slots',
    explains(d, s) {
      if (!/^spec\.containers\[0\]\.env/.test(launcherPath(d) ?? '') || !has(s, 'editSlots') || !hasNewJob(s))
        return false;
      const isSlots = ({ name }: EnvVar) => /(_slots|_PERHOST)$/.test(name);
      const others = (env: EnvVar[] = []) =>
        JSON.stringify(env.filter((each) => !isSlots(each) && !each.name.startsWith('PRTE_')));
      const ours = containersOf(s)[0]?.env;
      const theirs = batchJobIn(s.theirs)?.spec?.template.spec?.containers[0]?.env;
      return (
        ours?.findLast(isSlots)?.value === String(s.job.spec.slotsPerWorker) &&
        others(ours) === others(theirs)
      );
    },
  },
  {
    row: RETRIES,
    aspect: 'backoffLimit',
    explains(d, s) {
      const limit = s.job.spec.runPolicy?.backoffLimit ?? 6;
      const usedByThisJob = batchJobIn(s.ours)?.status?.failed ?? 0;
      const usedBefore = limit - Number(d.ours);
      return (
        at(d, BATCH_JOB, 'spec.backoffLimit') &&
        hasNewJob(s) &&
        usedBefore > 0 &&
        usedBefore <= retriesUsed(s) &&
        usedBefore + usedByThisJob >= Math.min(limit, retriesUsed(s))
      );
    },
  },
  {
    row: RETRIES,
    aspect: 'counts',
    explains: (d, s) =>
      (at(d, BATCH_JOB, 'status.failed') || isCount(d, 'Launcher', 'failed')) &&
      has(s, 'resume') &&
      (d.ours ?? 0) === (batchJobIn(s.ours)?.status?.failed ?? 0) &&
      Number(d.theirs) >= retriesUsed(s),
  },
  {
    row: "The launcher's Job is deleted",
    explains(d, s) {
      if (!isOfLauncher(d) || !followsJobRemoval(s) || hasEnded(s.ours)) return false;
      if (d.path === 'isNew') return d.ours === true && !batchJobIn(s.before);
      return (
        isOnlyTheirs(d) && !batchJobIn(s.ours) && launchersIn(s.ours).some(([, pod]) => isTerminating(pod))
      );
    },
  },
];
