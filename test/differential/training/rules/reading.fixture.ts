import type { Difference } from '../../compare/diff.fixture.ts';
import type { Situation } from '../case.fixture.ts';
import { groupOf, hasEnded, type Move, named } from '../moves.fixture.ts';
import type { PodView, View } from '../side.fixture.ts';

export const kindIn = ({ object }: Difference) => object.split('/')[0];
export const nameIn = ({ object }: Difference) => object.split('/')[1] ?? '';

export const at = (difference: Difference, kind: string, path: string | RegExp) =>
  kindIn(difference) === kind &&
  (typeof path === 'string' ? difference.path === path : path.test(difference.path));

export const podOf = (view: View, name: string) => view[`Pod/${name}`] as PodView | undefined;

/** The group of the pod that the last move was about. */
export const movedGroup = ({ job, move }: Situation) =>
  'name' in move ? groupOf(job, move.name) : undefined;

export const failsPod = (move: Move) => move.verb === 'evict' || ('code' in move && move.code !== 0);

/** Whether the pod's restart policy replaces it after the last move. A pod that others delete has no exit code. */
export function isRetryable(situation: Situation): boolean {
  const { move } = situation;
  const policy = movedGroup(situation)?.restartPolicy;
  const isPermanent = (move.verb === 'exit' || move.verb === 'failInit') && move.code < 128;
  return policy === 'ExitCode' ? !isPermanent : policy !== 'Never';
}

/** A suspension has removed every pod, and Volcano has yet to admit the job again. */
export const isQueuedAgain = ({ moves, ours, theirs }: Situation) =>
  moves.some(({ verb }) => verb === 'resume') &&
  !hasEnded(ours) &&
  !!theirs.Job?.status.lastReconcileTime &&
  [ours, theirs].every((view) => named(view, 'PodGroup').length === 1 && named(view, 'Pod').length === 0);

/** With a TTL of zero, all that is left to see of an ending is that the job is gone. */
export function endedAs(type: 'Succeeded' | 'Failed', { job, ours: { Job } }: Situation): boolean {
  if (job.spec.runPolicy?.ttlSecondsAfterFinished === 0) return !Job;
  const { conditions, state, completionTime } = Job?.status ?? {};
  return state === type && conditions?.[type] === `True ${job.kind}${type}` && completionTime === 'set';
}

/** Muster's job goes on, and every pod but the moved one is as it was. */
export function goesOn({ ours, before, move }: Situation): boolean {
  const others = named<PodView>(before, 'Pod').filter(([name]) => !('name' in move) || name !== move.name);
  return !hasEnded(ours) && others.every(([name]) => podOf(ours, name) && !podOf(ours, name)?.isNew);
}

/** The moved pod has a successor, or will have once it has terminated. */
export function isReplaced(situation: Situation): boolean {
  const { ours, move } = situation;
  const pod = 'name' in move ? podOf(ours, move.name) : undefined;
  const isDone = pod?.metadata?.deletionTimestamp
    ? ours.Job?.status.state === 'Restarting'
    : pod?.isNew === true && pod.status?.phase === 'Pending';
  return isDone && goesOn(situation);
}
