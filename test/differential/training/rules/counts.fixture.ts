import type { Difference } from '../../compare/diff.fixture.ts';
import type { Situation } from '../case.fixture.ts';
import { groupOf, groupsOf, hasEnded, isTrue, named } from '../moves.fixture.ts';
import type { PodView, View } from '../side.fixture.ts';
import { failsPod } from './reading.fixture.ts';

const FIELDS = ['active', 'succeeded', 'failed'] as const;
type Field = (typeof FIELDS)[number];

const COUNTED_AS: Record<string, Field> = { Running: 'active', Succeeded: 'succeeded', Failed: 'failed' };

/** The replica type and the count that a difference is about. */
export function countIn({ object, path }: Difference): [type: string, field: Field] | undefined {
  const [, type, field] = /^status\.replicaStatuses\.(\w+)\.(active|succeeded|failed)$/.exec(path) ?? [];
  return object === 'Job' && type ? [type, field as Field] : undefined;
}

export const countOf = ({ Job }: View, type: string, field: Field) =>
  Job?.status.replicaStatuses?.[type]?.[field] ?? 0;

/** Whether a pod or Service has an index that its type no longer reaches. */
export const isSurplus = ({ job }: Situation, name: string) =>
  Number(name.split('-').at(-1)) >= (groupOf(job, name)?.replicas ?? 0);

/** What Muster must report after a move that replaces no pod, worked out from the pods before it. */
function expectedCount(situation: Situation, type: string, field: Field): number {
  const { job, before, ours, move } = situation;
  if (hasEnded(before)) return countOf(before, type, field);
  const fields = named<PodView>(before, 'Pod')
    .filter(([name]) => groupOf(job, name)?.type === type && !isSurplus(situation, name))
    .map(([name, pod]) => {
      if (!('name' in move) || move.name !== name) return COUNTED_AS[pod.status?.phase ?? ''];
      if (failsPod(move)) return 'failed';
      return move.verb === 'exit' ? 'succeeded' : COUNTED_AS[pod.status?.phase ?? ''];
    });
  return fields.filter(
    (each) => (each === 'active' && isTrue(ours, 'Succeeded') ? 'succeeded' : each) === field,
  ).length;
}

export const hasTrueCounts = (situation: Situation) =>
  groupsOf(situation.job).every(({ type }) =>
    FIELDS.every((field) => countOf(situation.ours, type, field) === expectedCount(situation, type, field)),
  );

/** Whether Muster's job, unless it has ended, counts as active just those of its own pods that run. */
export const countsRunningPods = (situation: Situation) => {
  const { job, ours } = situation;
  const running = named<PodView>(ours, 'Pod').filter(
    ([name, { status, metadata }]) =>
      status?.phase === 'Running' && !metadata?.deletionTimestamp && !isSurplus(situation, name),
  );
  return (
    hasEnded(ours) ||
    groupsOf(job).every(
      ({ type }) =>
        countOf(ours, type, 'active') ===
        running.filter(([name]) => groupOf(job, name)?.type === type).length,
    )
  );
};
