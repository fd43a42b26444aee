import { keepRecord, type Notice, type Plan, timestamp } from '@muster/controller-runtime';
import { trainingRecord, type TrainingRecord } from '@muster/crd-schema';
import { isTerminating } from '@muster/labels';
import { histograms } from '../counters.ts';
import type { Census, Member } from '../pods/census.ts';
import { exitEvents } from '../pods/pod-events.ts';
import type { CachedPod } from '../pods/pod-source.ts';
import { blame } from '../policies/avoid-nodes.ts';
import { stragglers } from '../policies/startup-deadline.ts';
import type { Charge } from '../recovery/charge.ts';
import { delayAfter } from '../recovery/delay.ts';
import { incidentBehind, lastIncident, withIncident } from '../recovery/history.ts';
import { markByName, withMarks } from '../record/marks.ts';
import type { Scene } from '../scene.ts';
import { failureNotices, newlySucceeded, restartNotices } from './news.ts';

export interface Memory extends Pick<Plan, 'patch' | 'standing'> {
  readonly record: TrainingRecord;
  /** Those whose pod is newly to be replaced. */
  readonly replace: readonly Member[];
}

/** Notes what would be lost with the pods of a job that goes on: successes, failures, and which deletions are ours. */
export function remember(
  scene: Scene,
  census: Census,
  charges: readonly Charge[],
  scaledAway: readonly CachedPod[],
): Memory {
  const { job, recollection } = scene;
  const replaced = charges.filter(({ action }) => action !== 'Leave');
  const replace = replaced.flatMap(({ failure }) => failure.member ?? []);
  // A `replacing` mark does not reach a pod that looks alive, lest it be a successor.
  const looksAlive = ({ pod }: Member): boolean =>
    pod !== undefined && pod.phase !== 'Failed' && !isTerminating(pod);
  const marked = withMarks(recollection.record, {
    succeeded: census.inState('succeeded'),
    replacing: [...census.inState('replacing'), ...replace.filter((member) => !looksAlive(member))],
    removing: [
      ...census.inState('removing'),
      ...replace.filter(looksAlive),
      // Scaling up again may bring its index back while it is still going, and it must not count as a failure then.
      ...scaledAway.flatMap((pod) => markByName(job, pod)),
    ],
  });

  const { record: noted, notices: timings } =
    charges.length === 0 && stragglers(scene, census) === 0
      ? asUp(scene, marked)
      : { record: withFailures(scene, marked, charges), notices: [] };
  // With no pod to restart, a request is as good as served.
  const record = scene.pods.owned.length === 0 ? { ...noted, served: job.policy.restartRequested } : noted;
  const failures = replaced.map(({ failure }) => failure);
  const notices = [
    ...exitEvents(newlySucceeded(scene, census)),
    ...failureNotices(scene, failures),
    ...(failures.length > 0
      ? restartNotices(
          scene,
          lastIncident(record),
          failures.map(({ reasons }) => reasons[0]),
        )
      : []),
    ...timings,
  ];
  return { ...keepRecord(trainingRecord, recollection, record, notices), record, replace };
}

function withFailures({ now }: Scene, record: TrainingRecord, charges: readonly Charge[]): TrainingRecord {
  const [root, ...dragged] = charges.map(({ failure }) => failure);
  if (!root) return record;
  const failures = [root, ...dragged] as const;
  const having = (action: Charge['action']): Charge[] => charges.filter((each) => each.action === action);
  const [left, counted] = [having('Leave'), having('Restart')];
  const action = left.length + counted.length > 0 ? 'Restart' : 'RestartFree';
  const isNew = incidentBehind(record, failures, now) === undefined;

  return {
    ...withIncident(
      record,
      { failures, action, scope: 'pod', inPlace: left.length === charges.length || undefined },
      now,
    ),
    // Without a rule, a pod is replaced at once, as it always was.
    ...(isNew &&
      charges.some(({ isByRule, action }) => isByRule && action !== 'Leave') &&
      delayAfter(record, now)),
    replacements: record.replacements + counted.length,
    nodes: isNew ? blame(record, root.member?.pod?.node) : record.nodes,
    notedUpTo:
      [record.notedUpTo ?? '', ...left.map(({ failure }) => failure.at ?? '')].sort().at(-1) || undefined,
  };
}

/** Every replica runs: the startup deadline is met, and the last incident is over. */
function asUp(
  { job, framework, now }: Scene,
  record: TrainingRecord,
): { record: TrainingRecord; notices: Notice[] } {
  const met =
    job.policy.startupDeadlineMs === undefined && !record.restartedAt
      ? record
      : { ...record, isUp: true as const };
  const last = lastIncident(record);
  if (!last || last.recoveredAt || last.inPlace) return { record: met, notices: [] };

  const labels = { framework: framework.kind.framework, scope: last.scope };
  return {
    record: { ...met, history: record.history?.with(-1, { ...last, recoveredAt: timestamp(now) }) },
    notices: [{ histogram: histograms.timeToRecover, labels, seconds: (now - Date.parse(last.at)) / 1000 }],
  };
}
