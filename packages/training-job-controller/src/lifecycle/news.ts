import { type Notice, warning } from '@muster/controller-runtime';
import { counters } from '../counters.ts';
import type { Census, Member } from '../pods/census.ts';
import { describeFailure, exitEvents } from '../pods/pod-events.ts';
import type { Scene } from '../scene.ts';
import { isSurvivable } from './verdict.ts';

// What is new is found by comparing with what is stored, so that a restart of the operator repeats none of it.

export function newlySucceeded({ recollection: { record } }: Scene, census: Census): Member[] {
  return census.inState('succeeded').filter(({ type, index }) => !record.succeeded.get(type)?.has(index));
}

/** Failures that the job lives with. Only their number is stored, so the latest are taken to be the highest indexes. */
export function newlySurvived(scene: Scene, census: Census): Member[] {
  const survived = census.inState('failed', 'disrupted').filter((member) => isSurvivable(scene, member));
  return scene.job.groups.flatMap(({ type }) =>
    survived
      .filter((member) => member.type === type)
      .slice(scene.status.replicaStatuses?.[type]?.failed ?? 0),
  );
}

export function failureNotices({ framework, job }: Scene, failed: readonly Member[]): Notice[] {
  if (failed.length === 0) return [];
  const evicted = framework.habits?.warnsOfEviction
    ? failed.filter(({ pod }) => pod?.trouble?.reason === 'Evicted')
    : [];
  return [
    ...exitEvents(failed),
    ...evicted.map((member) => warning(`${job.kind}Evicted`, `The ${describeFailure(member)}`)),
    { counter: counters.podsFailed, by: failed.length },
  ];
}
