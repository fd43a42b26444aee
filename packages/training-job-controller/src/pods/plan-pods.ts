import {
  type Action,
  combine,
  type DeleteAction,
  namesTaken,
  normal,
  targetOf,
  type Tracked,
  warning,
  type Work,
} from '@muster/controller-runtime';
import { Pods } from '@muster/kube-client';
import { isTerminating } from '@muster/labels';
import { counters } from '../counters.ts';
import type { Group } from '../job.ts';
import type { Scene } from '../scene.ts';
import { podBytes } from '../size.ts';
import { buildPod, createPod, templateWarnings } from './build-pod.ts';
import type { Census } from './census.ts';
import type { CachedPod } from './pod-source.ts';

/** A template may be large, or each pod may list every replica, so a number of pods alone does not bound a plan's size. */
const USUAL_POD_BYTES = 8000;

/** Creates a pod for every replica that has neither a pod nor a past. */
export function createMissingPods(scene: Scene, census: Census): Work {
  const { framework, job, observed, sources, pods, limit } = scene;
  const adopted = new Set<Tracked>(pods.adopt);
  const actions: Action[] = [];
  const holders: Tracked[] = [];
  let room = limit;

  const lateness = ({ type }: Group): number => Number(type === framework.createdLast);
  for (const group of job.groups.toSorted((a, b) => lateness(a) - lateness(b))) {
    const warnings = templateWarnings(scene, group);
    let weight: number | undefined;
    for (let index = 0; index < group.replicas && room > 0; index += 1) {
      if (census.member(group.type, index)) continue;
      const holder = observed.find(sources.pods, job.podName(group.type, index));
      if (holder) {
        if (!adopted.has(holder)) holders.push(holder);
        continue;
      }
      const pod = buildPod(scene, group, index);
      actions.push(createPod(pod, warnings));
      room -= weight ??= Math.max(1, podBytes(framework, job, group) / USUAL_POD_BYTES);
    }
  }
  return combine({ actions }, namesTaken(Pods, holders, job));
}

/** Deletes up to `limit` of those that are not already going. `why` completes the event's sentence. */
export function deletePods(pods: readonly CachedPod[], limit: number, why?: string): DeleteAction[] {
  return pods
    .filter((pod) => !isTerminating(pod))
    .slice(0, limit)
    .map((pod) => ({
      verb: 'delete',
      resource: Pods,
      target: targetOf(pod),
      onSuccess: [
        normal('SuccessfulDeletePod', `Deleted pod ${pod.metadata.name}${why ? `, ${why}` : ''}`),
        { counter: counters.podsDeleted },
      ],
      onFailure: [warning('FailedDeletePod', `Could not delete pod ${pod.metadata.name}`)],
    }));
}
