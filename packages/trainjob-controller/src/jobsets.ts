// Trainer runs a TrainJob through a JobSet. While that exists its controller may be running the pods, so Muster must not.

import {
  type CachedObject,
  type ObservedState,
  type Plan,
  relatedSource,
  trimMetadata,
  warning,
} from '@muster/controller-runtime';
import { defineResource, type KubeObject } from '@muster/kube-client';
import { isControlledBy } from '@muster/labels';
import { finalConditionOf } from './status/conditions.ts';
import type { CachedTrainJob } from './trainjob-source.ts';

/** On demand, because a cluster need not have the CRD. */
export const jobSets = relatedSource<CachedObject, KubeObject>({
  resource: defineResource('jobset.x-k8s.io/v1alpha2', 'JobSet', 'jobsets'),
  onDemand: true,
  trim: ({ metadata }) => ({ metadata: trimMetadata(metadata) }),
});

/** The whole plan for a job that owns a JobSet, or is not known not to. It writes nothing. */
export function planForJobSet(
  { metadata, status, loadedRecord }: CachedTrainJob,
  observed: ObservedState,
): Plan<never> | undefined {
  const watch = observed.watchState(jobSets);
  const jobSet = observed.find(jobSets, metadata.name);
  if (jobSet && isControlledBy(jobSet, metadata)) {
    // Trainer's finished jobs keep their JobSets, and there is nothing to say about those.
    if (finalConditionOf(status)) return {};
    const message = `Muster leaves this job alone, because it owns JobSet ${metadata.name}, which Trainer made. If that JobSet is deleted, Muster runs the job from its start.`;
    return { events: [warning('OwnsJobSet', message)] };
  }
  // The first list soon succeeds or fails, and either reconciles the job again.
  if (watch.kind === 'syncing') return {};
  // A job that Muster has started had no JobSet then, and must not go without recovery because of a failing watch.
  if (
    watch.kind === 'synced' ||
    watch.isNotServed ||
    loadedRecord.record.startTime ||
    finalConditionOf(status)
  )
    return undefined;
  const message = `This job is not started, because Trainer may be running it, and JobSets cannot be read: ${watch.problem}`;
  return { events: [warning('JobSetsUnreadable', message)] };
}
