import type { Difference } from '../../compare/diff.fixture.ts';
import { hasEnded, isTrue, named, type PodView, type View } from '../../compare/view.fixture.ts';
import type { RuleContext } from '../case.fixture.ts';
import { groupOf, groupsOf } from '../actions.fixture.ts';
import { failsPod } from './queries.fixture.ts';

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
export const isSurplus = ({ job }: RuleContext, name: string) =>
  Number(name.split('-').at(-1)) >= (groupOf(job, name)?.replicas ?? 0);

/** What Muster must report after an action that replaces no pod, worked out from the pods before it. */
function expectedCount(context: RuleContext, type: string, field: Field): number {
  const { job, before, ours, action } = context;
  if (hasEnded(before)) return countOf(before, type, field);
  const fields = named<PodView>(before, 'Pod')
    .filter(([name]) => groupOf(job, name)?.type === type && !isSurplus(context, name))
    .map(([name, pod]) => {
      if (!('name' in action) || action.name !== name) return COUNTED_AS[pod.status?.phase ?? ''];
      if (failsPod(action)) return 'failed';
      return action.verb === 'exit' ? 'succeeded' : COUNTED_AS[pod.status?.phase ?? ''];
    });
  return fields.filter(
    (each) => (each === 'active' && isTrue(ours, 'Succeeded') ? 'succeeded' : each) === field,
  ).length;
}

export const hasCorrectCounts = (context: RuleContext) =>
  groupsOf(context.job).every(({ type }) =>
    FIELDS.every((field) => countOf(context.ours, type, field) === expectedCount(context, type, field)),
  );

/** Whether Muster's job, unless it has ended, counts as active just those of its own pods that run. */
export const countsRunningPods = (context: RuleContext) => {
  const { job, ours } = context;
  const running = named<PodView>(ours, 'Pod').filter(
    ([name, { status, metadata }]) =>
      status?.phase === 'Running' && !metadata?.deletionTimestamp && !isSurplus(context, name),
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
