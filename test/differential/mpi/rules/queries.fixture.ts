import type { Difference } from '../../compare/diff.fixture.ts';
import { at, hasEnded, kindIn, nameIn, named, type PodView } from '../../compare/view.fixture.ts';
import { type Action, isReady, isTerminating, type RuleContext, runs } from '../actions.fixture.ts';
import { workersOf } from '../jobs.fixture.ts';
import { BATCH_JOB, batchJobIn, hasStopped, isLauncher, launchersIn, workersIn } from '../views.fixture.ts';

export const has = ({ actions }: RuleContext, ...verbs: Action['verb'][]) =>
  actions.some(({ verb }) => verbs.includes(verb));

/** Whether the difference is in the launcher's Job or in one of its pods. */
export const isOfLauncher = (difference: Difference) =>
  kindIn(difference) === BATCH_JOB || (kindIn(difference) === 'Pod' && isLauncher(nameIn(difference)));

/** The path within the launcher's pod, if the difference is in such a pod or in the Job's template. */
export function launcherPath(difference: Difference): string | undefined {
  if (kindIn(difference) === BATCH_JOB) return /^spec\.template\.(.*)/.exec(difference.path)?.[1];
  return isOfLauncher(difference) ? difference.path : undefined;
}

export const isOnlyTheirs = ({ path, ours }: Difference) => path === '' && ours === undefined;

export const isCount = (difference: Difference, type: string, field = '(active|succeeded|failed)') =>
  at(difference, 'Job', new RegExp(`^status\\.replicaStatuses\\.${type}\\.${field}$`));

export const countOf = (pods: [string, PodView][], test: (pod: PodView) => boolean) =>
  pods.filter(([, pod]) => test(pod)).length;

export const isSurplus = ({ job }: RuleContext, worker: string) =>
  Number(worker.split('-').at(-1)) >= workersOf(job);

/** Whether Muster has yet to create the launcher's Job, because the policy has it wait and a worker is not ready. */
export function awaitsWorkers({ job, ours }: RuleContext): boolean {
  const ready = countOf(workersIn(ours), (pod) => runs(pod) && isReady(pod) && !isTerminating(pod));
  return (
    job.spec.launcherCreationPolicy === 'WaitForWorkersReady' && !batchJobIn(ours) && ready < workersOf(job)
  );
}

/** Whether a user has deleted the launcher's Job. */
export const followsJobRemoval = ({ actions }: RuleContext) =>
  actions.some((action) => action.verb === 'removeChild' && action.kind === BATCH_JOB);

/** How many of the launcher's pods have failed or been deleted by someone else. Each uses one retry. */
export function retriesUsed({ actions }: RuleContext): number {
  return actions.filter(
    (action) =>
      'name' in action &&
      isLauncher(action.name) &&
      action.verb !== 'restart' &&
      !('code' in action && action.code === 0),
  ).length;
}

/** Whether a difference says how far a job has got, as opposed to what its objects are made of. */
export function isAboutProgress(difference: Difference): boolean {
  return (
    difference.path === '' ||
    /^(status\.|isNew$|metadata\.(deletionTimestamp|finalizers)$)/.test(difference.path) ||
    at(difference, 'Pod', /^spec\.(nodeName|activeDeadlineSeconds)$/) ||
    at(difference, BATCH_JOB, 'spec.suspend') ||
    at(difference, 'ConfigMap', 'data.discover_hosts.sh') ||
    at(difference, 'PodGroup', /^spec\.min/)
  );
}

/** Whether Muster's job has failed for this reason, is stopping its launcher, and has applied `cleanPodPolicy`. */
export function hasFailed({ job, ours, before }: RuleContext, reason: RegExp): boolean {
  const { conditions, state, completionTime } = ours.Job?.status ?? {};
  const policy = job.spec.runPolicy?.cleanPodPolicy ?? 'None';
  const isKept = (pod: PodView) => policy === 'None' || (policy === 'Running' && hasStopped(pod));
  const wasTerminating = (name: string) =>
    workersIn(before).some(([each, pod]) => each === name && isTerminating(pod));
  const isStopping = (pod: PodView) =>
    hasStopped(pod) || isTerminating(pod) || pod.spec?.activeDeadlineSeconds === 1;
  return (
    state === 'Failed' &&
    reason.test(conditions?.Failed?.replace(/^True /, '') ?? '') &&
    completionTime === 'set' &&
    launchersIn(ours).every(([, pod]) => isStopping(pod)) &&
    (hasEnded(before) ||
      workersIn(ours).every(([name, pod]) => wasTerminating(name) || isKept(pod) !== isTerminating(pod))) &&
    (policy === 'None' || named(ours, 'PodGroup').length === 0)
  );
}
