import { normal } from '@muster/controller-runtime';
import { defineResource, type KubeObject } from '@muster/kube-client';
import { controllerOf, type Labels } from '@muster/labels';
import { childResourceSource, type Content } from '../child-resources/source.ts';
import type { ChildResource, ChildResourceContext } from '../framework.ts';
import type { Job } from '../job.ts';
import { counters } from '../metrics.ts';
import { minResources } from './min-resources.ts';

/** A scheduler that places all of a job's pods, or none. */
export interface Gang {
  readonly schedulerName: string;
  readonly podGroup: ChildResource;
  /** The labels and annotations that put a pod into its PodGroup. */
  podMetadata(job: Job, type: string): { readonly labels?: Labels; readonly annotations?: Labels };
}

interface PodGroup extends KubeObject {
  readonly spec?: Content;
  readonly status?: { readonly phase?: string };
}

export function gangFor(schedulerName: string): Gang | undefined {
  if (schedulerName === '') return undefined;
  return schedulerName.toLowerCase() === 'volcano' ? volcano() : schedulerPlugins(schedulerName);
}

function volcano(): Gang {
  return {
    schedulerName: 'volcano',
    podMetadata: (job, type) => ({
      annotations: { 'scheduling.k8s.io/group-name': job.name, 'volcano.sh/task-spec': type.toLowerCase() },
    }),
    podGroup: {
      ...podGroup('scheduling.volcano.sh/v1beta1', {
        // Volcano's webhook may have moved the group to its namespace's queue, so an existing queue is never changed.
        queue: ({ runPolicy }, current) => current?.queue || runPolicy.schedulingPolicy?.queue || 'default',
        priorityClassName: ({ runPolicy }) => runPolicy.schedulingPolicy?.priorityClass || undefined,
      }),
      holds: 'start',
      isReady: ({ phase }) => !!phase && phase !== 'Pending',
    },
  };
}

function schedulerPlugins(schedulerName: string): Gang {
  return {
    schedulerName,
    podMetadata: (job) => ({ labels: { 'scheduling.x-k8s.io/pod-group': job.name } }),
    podGroup: podGroup('scheduling.x-k8s.io/v1alpha1', {
      scheduleTimeoutSeconds: ({ runPolicy }) => runPolicy.schedulingPolicy?.scheduleTimeoutSeconds,
    }),
  };
}

/**
 * Both schedulers have `minMember` and `minResources`. `ownFields` are the further spec fields that we set for this
 * one. Any other field is left as it is.
 */
function podGroup(
  apiVersion: string,
  ownFields: Record<string, (job: Job, current: Content | undefined) => unknown>,
): ChildResource {
  const kept = ['minMember', 'minResources', ...Object.keys(ownFields)];
  const specOf = (job: Job, context: ChildResourceContext): Content => {
    const policy = job.runPolicy.schedulingPolicy;
    const minMember = policy?.minAvailable ?? job.total;
    const current = context.current?.content.spec as Content | undefined;
    return {
      minMember,
      minResources: policy?.minResources ?? minResources(job, minMember, context),
      ...Object.fromEntries(Object.entries(ownFields).map(([field, value]) => [field, value(job, current)])),
    };
  };

  return {
    source: childResourceSource(
      defineResource<PodGroup>(apiVersion, 'PodGroup', 'podgroups'),
      ({ spec, status }) => ({
        content: { spec: Object.fromEntries(kept.map((field) => [field, spec?.[field]])) },
        phase: status?.phase,
      }),
    ),
    name: (job) => job.name,
    wanted: (job, context) => ({ annotations: job.annotations, content: { spec: specOf(job, context) } }),
    lifetime: 'run',
    holds: 'pods',
    mayBorrow: (existing) => controllerOf(existing) === undefined,
    onCreated: [{ counter: counters.podGroupsCreated }],
    onDeleted: [
      normal('JobTerminated', 'The job is not running, so it gives up its PodGroup'),
      normal('SuccessfulDeletePodGroup', 'Deleted the PodGroup'),
      { counter: counters.podGroupsDeleted },
    ],
  };
}
