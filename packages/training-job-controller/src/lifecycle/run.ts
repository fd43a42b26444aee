import {
  adopt,
  combine,
  normal,
  type Notice,
  type Plan,
  release,
  timestamp,
  type Work,
} from '@muster/controller-runtime';
import type { JobStatus } from '@muster/crd-schema';
import { Pods } from '@muster/kube-client';
import { isTerminating } from '@muster/labels';
import { keepCompanions } from '../companions/plan-companions.ts';
import { histograms } from '../counters.ts';
import { Census } from '../pods/census.ts';
import { createMissingPods, deletePods } from '../pods/plan-pods.ts';
import { troubleEvents } from '../pods/pod-events.ts';
import { leftoversOf, stopPods } from '../policies/finish-on.ts';
import { forceOut, pollNodes } from '../policies/lost-node.ts';
import { blindness, pollLogs } from '../policies/stall-timeout.ts';
import { startupDeadlineOf } from '../policies/startup-deadline.ts';
import type { Charge } from '../recovery/charge.ts';
import { delayedUntil } from '../recovery/delay.ts';
import { lastIncident } from '../recovery/history.ts';
import type { Scene } from '../scene.ts';
import { keepServices } from '../services.ts';
import { conditionsOf, keepStatus, title } from '../status/status.ts';
import { deadlineOf, earliest } from './deadline.ts';
import { finish } from './finish.ts';
import { failedPods, failureNotices, restartMessage } from './news.ts';
import { type Memory, remember } from './remember.ts';
import { beginRestart } from './restart.ts';
import { judge } from './verdict.ts';

/** One pass over a job that is neither finished, suspended nor between attempts. */
export function run(scene: Scene): Plan<JobStatus> {
  const { job, pods, observed, sources, recollection } = scene;
  const census = new Census(job, pods, observed.departed(sources.pods), recollection.record);
  const verdict = judge(scene, census);
  switch (verdict.kind) {
    case 'continues':
      return carryOn(scene, census, verdict.charges);
    case 'gathers':
      return { wakeAt: verdict.until, standing: troubleEvents(census), polls: pollNodes(scene) };
    case 'restarts':
      return beginRestart(scene, verdict);
    case 'succeeded':
      // Scaling down can itself complete a job, whose clean-up may then keep every pod.
      return job.isBuildable && pods.surplus.some((pod) => !isTerminating(pod))
        ? carryOn(scene, census, [], { isDone: true })
        : finish(scene, census, verdict);
    default:
      return finish(scene, census, verdict);
  }
}

function carryOn(
  scene: Scene,
  census: Census,
  charges: readonly Charge[],
  { isDone = false } = {},
): Plan<JobStatus> {
  const { job, pods, limit, now } = scene;
  const surplus = job.isBuildable ? pods.surplus : [];
  const scaledAway = surplus.filter((pod) => !isTerminating(pod)).slice(0, limit);
  const memory = remember(scene, census, charges, [...surplus.filter(isTerminating), ...scaledAway]);
  const companions = job.isBuildable ? keepCompanions(scene, census) : undefined;
  const delay = delayedUntil(memory.record, now);
  const { status, wakeAt } = progress(scene, census, memory, companions?.holds === 'start');

  const going = [...memory.replace, ...census.inState('replacing', 'removing')].flatMap(
    ({ pod, isPresent }) => (pod && isPresent ? [pod] : []),
  );
  const doomed = new Set(going.map(({ metadata }) => metadata.uid));
  // What a suspension left belongs to an earlier attempt, and two must never overlap.
  const mustWait =
    delay !== undefined || (job.policy.restartScope === 'job' && doomed.size + surplus.length > 0);
  const work: Work[] = [
    { standing: [...(memory.standing ?? []), ...troubleEvents(census), ...blindness(scene)] },
    { actions: pods.release.slice(0, limit).map((pod) => release(Pods, pod, job)) },
    { actions: pods.adopt.slice(0, limit).map((pod) => adopt(Pods, pod, job)) },
    {
      actions: stopPods(
        leftoversOf(scene).filter(({ metadata }) => !doomed.has(metadata.uid)),
        limit,
      ),
    },
    {
      actions: [
        ...deletePods([...scaledAway, ...going], 2 * limit),
        ...deletePods(pods.duplicates, limit, 'a duplicate'),
      ],
    },
    forceOut(scene),
    companions ?? {},
    ...(companions && !companions.holds
      ? [isDone || mustWait ? {} : createMissingPods(scene, census), keepServices(scene)]
      : []),
  ];
  return {
    patch: memory.patch,
    status,
    wakeAt: earliest(wakeAt, delay),
    polls: [...pollNodes(scene), ...pollLogs(scene, census)],
    ...combine(...work),
  };
}

function progress(
  scene: Scene,
  census: Census,
  { record, replace }: Memory,
  isQueued: boolean,
): Pick<Plan<JobStatus>, 'status' | 'wakeAt'> {
  const { job, framework, status } = scene;
  const now = timestamp(scene.now);
  const notices: Notice[] = [
    ...failureNotices(scene, failedPods(scene, census).newlySurvived),
    ...timeToRunning(scene, census),
  ];

  let conditions = conditionsOf(scene);
  if (replace.length + census.inState('replacing').length > 0 || delayedUntil(record, scene.now)) {
    conditions = conditions.without('Running').set('Restarting', restartMessage(scene, lastIncident(record)));
  } else if (census.counts(framework.lead(job)).active > 0) {
    const message = `${title(job)} is running.`;
    if (framework.habits?.announcesRunning && !conditions.isTrue('Running'))
      notices.push(normal(`${job.kind}Running`, message));
    conditions = conditions.without('Restarting').set('Running', message);
  }

  // Time in a gang scheduler's queue before the first start does not count towards any deadline.
  const times = isQueued
    ? { lastReconcileTime: status.lastReconcileTime ?? now }
    : { startTime: status.startTime ?? now };
  const next = { ...scene, status: { ...status, ...times }, recollection: { record } };
  // One that has passed is either met or about to be judged, so it needs no timer.
  const startup = startupDeadlineOf(next) ?? 0;
  return {
    ...keepStatus(scene, { conditions, counts: (type) => census.counts(type), ...times }, notices),
    wakeAt: earliest(deadlineOf(scene, next.status.startTime), startup > scene.now ? startup : undefined),
  };
}

function timeToRunning({ job, framework, status, wasUp, now }: Scene, census: Census): Notice[] {
  if (wasUp || !census.isUp(job)) return [];
  const seconds = (now - Date.parse(status.startTime ?? '')) / 1000;
  return [{ histogram: histograms.timeToRunning, labels: { framework: framework.kind.framework }, seconds }];
}
