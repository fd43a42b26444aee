import {
  adopt,
  combine,
  keepRecord,
  normal,
  type Notice,
  type Plan,
  timestamp,
  release,
  warning,
  type Work,
} from '@muster/controller-runtime';
import { type JobStatus, trainingRecord } from '@muster/crd-schema';
import { Pods } from '@muster/kube-client';
import { isTerminating, replicaTypeOf, slotName, slotOf } from '@muster/labels';
import { keepCompanions } from '../companions/plan-companions.ts';
import { counters, countJob } from '../counters.ts';
import { Census, type Member } from '../pods/census.ts';
import { createMissingPods, deletePods } from '../pods/plan-pods.ts';
import { describeFailures, exitEvents, troubleEvents } from '../pods/pod-events.ts';
import type { CachedPod } from '../pods/pod-source.ts';
import { type Mark, withMarks } from '../record/marks.ts';
import type { Scene } from '../scene.ts';
import { keepServices } from '../services.ts';
import { conditionsOf, keepStatus, title } from '../status/status.ts';
import { finish } from './finish.ts';
import { failureNotices, newlySucceeded, newlySurvived } from './news.ts';
import { deadlineOf, judge } from './verdict.ts';

/** One pass over a job that is neither finished nor suspended. */
export function run(scene: Scene): Plan<JobStatus> {
  const { job, pods, observed, sources, recollection, limit } = scene;
  const census = new Census(job, pods, observed.departed(sources.pods), recollection.record);
  const verdict = judge(scene, census);
  if (verdict.kind !== 'continues') return finish(scene, census, verdict);

  const { replace } = verdict;
  const surplus = job.isBuildable ? pods.surplus : [];
  const scaledAway = surplus.filter((pod) => !isTerminating(pod)).slice(0, limit);
  const recorded = record(scene, census, replace, [...surplus.filter(isTerminating), ...scaledAway]);
  const companions = job.isBuildable ? keepCompanions(scene, census) : undefined;
  const { status, wakeAt } = progress(scene, census, replace, companions?.holds === 'start');

  const going = [...replace, ...census.inState('replacing', 'removing')].flatMap(({ pod, isPresent }) =>
    pod && isPresent ? [pod] : [],
  );
  const work: Work[] = [
    { standing: [...(recorded.standing ?? []), ...troubleEvents(census)] },
    { actions: pods.release.slice(0, limit).map((pod) => release(Pods, pod, job)) },
    { actions: pods.adopt.slice(0, limit).map((pod) => adopt(Pods, pod, job)) },
    {
      actions: [
        ...deletePods([...scaledAway, ...going], 2 * limit),
        ...deletePods(pods.duplicates, limit, 'a duplicate'),
      ],
    },
    companions ?? {},
    ...(companions && !companions.holds ? [createMissingPods(scene, census), keepServices(scene)] : []),
  ];
  return { patch: recorded.patch, status, wakeAt, ...combine(...work) };
}

/** Notes what would be lost with the pods: who has succeeded, how many retries were used, and which deletions are ours. */
function record(
  scene: Scene,
  census: Census,
  replace: readonly Member[],
  scaledAway: readonly CachedPod[],
): Pick<Plan, 'patch' | 'standing'> {
  const { job, framework, recollection } = scene;
  const marked = withMarks(recollection.record, {
    succeeded: census.inState('succeeded'),
    replacing: [...census.inState('replacing'), ...replace],
    removing: [...census.inState('removing'), ...scaledAway.flatMap((pod) => surplusMark(scene, pod))],
  });
  const replacements = marked.replacements + replace.filter(({ state }) => state === 'failed').length;

  const notices: Notice[] = [...exitEvents(newlySucceeded(scene, census)), ...failureNotices(scene, replace)];
  if (replace.length > 0) {
    notices.push(
      warning(`${job.kind}Restarting`, restartMessage(scene, replace)),
      countJob(counters.restarted, framework.kind, job.namespace, replace.length),
    );
  }
  return keepRecord(trainingRecord, recollection, { ...marked, replacements }, notices);
}

/** Scaling up again may bring its index back while it is still going, and it must not count as a failure then. */
function surplusMark({ job }: Scene, pod: CachedPod): Mark[] {
  const group = job.groups.find(({ type }) => type.toLowerCase() === replicaTypeOf(pod));
  const index = group && slotOf(pod, group);
  const hadSlot = group && index !== undefined && pod.metadata.name === slotName(job.name, group, index);
  return hadSlot ? [{ type: group.type, index, pod }] : [];
}

function progress(
  scene: Scene,
  census: Census,
  replace: readonly Member[],
  isQueued: boolean,
): Pick<Plan<JobStatus>, 'status' | 'wakeAt'> {
  const { job, framework, status } = scene;
  const now = timestamp(scene.now);
  const notices: Notice[] = failureNotices(scene, newlySurvived(scene, census));
  const restarting = [...replace, ...census.inState('replacing')];

  let conditions = conditionsOf(scene);
  if (restarting.length > 0) {
    conditions = conditions.without('Running').set('Restarting', restartMessage(scene, restarting));
  } else if (census.counts(framework.lead(job)).active > 0) {
    const message = `${title(job)} is running.`;
    if (framework.habits?.announcesRunning && !conditions.isTrue('Running'))
      notices.push(normal(`${job.kind}Running`, message));
    conditions = conditions.without('Restarting').set('Running', message);
  }

  // Time in a gang scheduler's queue before the first start does not count towards the deadline.
  const times = isQueued
    ? { lastReconcileTime: status.lastReconcileTime ?? now }
    : { startTime: status.startTime ?? now };
  return {
    ...keepStatus(scene, { conditions, counts: (type) => census.counts(type), ...times }, notices),
    wakeAt: deadlineOf(scene, times.startTime ?? status.startTime),
  };
}

function restartMessage({ job }: Scene, members: readonly Member[]): string {
  return `${title(job)} is restarting because ${describeFailures(members)}.`;
}
