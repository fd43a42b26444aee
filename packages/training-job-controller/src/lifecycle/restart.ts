import { combine, keepRecord, type Notice, type Plan, timestamp } from '@muster/controller-runtime';
import { type JobStatus, trainingRecord, type TrainingRecord } from '@muster/crd-schema';
import { Census } from '../pods/census.ts';
import { deletePods } from '../pods/plan-pods.ts';
import { blame } from '../policies/avoid-nodes.ts';
import { forceOut, pollNodes } from '../policies/lost-node.ts';
import { delayAfter, delayedUntil } from '../recovery/delay.ts';
import { lastIncident, withDragged, withIncident } from '../recovery/history.ts';
import { withMarks } from '../record/marks.ts';
import type { Scene } from '../scene.ts';
import { conditionsOf, keepStatus, upIn } from '../status/status.ts';
import { deadlineOf, earliest, passedDeadline } from './deadline.ts';
import { finish } from './finish.ts';
import { failureNotices, restartMessage, restartNotices } from './news.ts';
import type { Verdict } from './verdict.ts';

/** Ends the attempt. From the record's write on, nothing that its pods do counts. */
export function beginRestart(
  scene: Scene,
  { failures, isFree }: Extract<Verdict, { kind: 'restarts' }>,
): Plan<JobStatus> {
  const { job, recollection, now } = scene;
  const [root] = failures;
  const before = withMarks(recollection.record, { succeeded: [], replacing: [], removing: [] });
  const record: TrainingRecord = {
    ...withIncident(before, { failures, action: isFree ? 'RestartFree' : 'Restart', scope: 'job' }, now),
    // Whoever asks for a restart is waiting for it.
    ...(root.reasons[0] === 'Requested' ? { notBefore: undefined } : delayAfter(before, now)),
    replacements: before.replacements + (isFree ? 0 : 1),
    nodes: blame(before, root.member?.pod?.node),
    served: job.policy.restartRequested,
    restarting: true,
    isUp: undefined,
  };
  return clearAttempt(scene, record, [
    ...failureNotices(scene, failures),
    ...restartNotices(scene, lastIncident(record), [root.reasons[0]]),
  ]);
}

/** One pass over a job between two attempts. Its Services and its place with a gang scheduler are kept. */
export function continueRestart(scene: Scene): Plan<JobStatus> {
  const { job, pods, status, recollection, now } = scene;
  const record = withDragged(recollection.record, fallen(scene));
  const limit = passedDeadline(scene);
  if (limit)
    return finish(scene, new Census(job, { ...pods, slots: new Map() }, [], record), {
      kind: 'failed',
      failures: [],
      limit,
    });

  const isHurried =
    job.policy.restartRequested !== undefined && job.policy.restartRequested !== record.served;
  // The record is written before the status, and counts that are left over would read as pods that have vanished.
  const isCleared =
    pods.owned.length === 0 && job.groups.every(({ type }) => upIn(status.replicaStatuses?.[type]) === 0);
  const isOver = isCleared && (isHurried || delayedUntil(record, now) === undefined);
  const next = {
    ...record,
    restarting: undefined,
    notBefore: isHurried ? undefined : record.notBefore,
    restartedAt: timestamp(now),
    served: job.policy.restartRequested,
  };
  return clearAttempt(scene, isOver ? next : record, []);
}

/** Our own deletion ends a container with one of these. */
const STOPPED = [0, 137, 143];

/** Ranks often notice that a peer has gone only after the restart has begun. */
function fallen({ job, pods, observed, sources }: Scene): string[] {
  const mains = job.groups.map(({ mainContainer }) => mainContainer);
  return [...pods.owned, ...observed.departed(sources.pods)]
    .filter(({ exits = [], crashes = [] }) =>
      [...exits, ...crashes].some(
        ({ container, code }) => mains.includes(container) && !STOPPED.includes(code),
      ),
    )
    .map(({ metadata }) => metadata.name);
}

function clearAttempt(scene: Scene, record: TrainingRecord, notices: readonly Notice[]): Plan<JobStatus> {
  const { pods, status, recollection, limit, now } = scene;
  const { patch, standing = [] } = keepRecord(trainingRecord, recollection, record, notices);
  const message = restartMessage(scene, lastIncident(record));
  // An earlier attempt that never ran has left its own message.
  const stale = conditionsOf(scene).get('Restarting')?.message === message ? [] : (['Restarting'] as const);
  const conditions = conditionsOf(scene)
    .without('Running', ...stale)
    .set('Restarting', message);
  return {
    patch,
    ...keepStatus(scene, { conditions, counts: () => ({}) }),
    ...combine({ standing, actions: deletePods(pods.owned, limit) }, forceOut(scene)),
    polls: pollNodes(scene),
    wakeAt: earliest(delayedUntil(record, now), deadlineOf(scene, status.startTime)),
  };
}
