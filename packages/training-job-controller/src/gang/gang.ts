import { normal } from '@muster/controller-runtime';
import type { SchedulingPolicy } from '@muster/crd-schema';
import { defineResource, type KubeObject } from '@muster/kube-client';
import { controllerOf, type Labels } from '@muster/labels';
import type { PodTemplateSpec } from '@muster/kubernetes-api/core/v1';
import { type CachedChildResource, childResourceSource, type Content } from '../child-resources/source.ts';
import type { ChildResource, ChildResourceContext, GangOptions } from '../framework.ts';
import type { Job } from '../job.ts';
import { counters } from '../metrics.ts';
import { startsAfterPeers } from '../pods/dependencies.ts';
import { causesInPodGroup, type PodGroupCondition } from './causes.ts';
import { countWaitingToStart, membersOf } from './members.ts';
import { minResources } from './min-resources.ts';

/** A scheduler that places all of a job's pods, or none. */
export interface Gang {
  readonly schedulerName: string;
  readonly podGroup: ChildResource;
  /** Whether the scheduler is ready to place the group's pods. */
  isAdmitted(podGroup: CachedChildResource): boolean;
  /** The scheduler that the pods of this template get. */
  schedulerOf(template: PodTemplateSpec): string;
  /** The labels and annotations that put a pod into its PodGroup. */
  podMetadata(job: Job, type: string): { readonly labels?: Labels; readonly annotations?: Labels };
}

interface PodGroup extends KubeObject {
  readonly spec?: Content;
  readonly status?: { readonly phase?: string; readonly conditions?: readonly PodGroupCondition[] };
}

/** How one scheduler's PodGroups differ from the other's. */
interface PodGroupKind {
  readonly apiVersion: string;
  /** The smallest `minMember` that its CRD accepts. */
  readonly leastMembers: number;
  /** Whether a pod that has succeeded counts towards `minMember` for as long as it exists. */
  readonly countsSucceededPods: boolean;
  /** The spec fields that we set besides `minMember` and `minResources`. Any other field is left as it is. */
  readonly ownFields: Record<string, (policy: SchedulingPolicy, current: Content | undefined) => unknown>;
  /** Why the scheduler cannot place the pods, if the group's status says. `earlier` is the previous result. */
  problems?(status: PodGroup['status'], earlier: readonly string[] | undefined): readonly string[];
}

export function gangFor(schedulerName: string, options: GangOptions = {}): Gang | undefined {
  if (schedulerName === '') return undefined;
  const gang =
    schedulerName.toLowerCase() === 'volcano' ? volcano(options) : schedulerPlugins(schedulerName, options);
  return {
    ...gang,
    schedulerOf: ({ spec }) => (!options.overridesScheduler && spec?.schedulerName) || gang.schedulerName,
  };
}

function volcano(options: GangOptions): Omit<Gang, 'schedulerOf'> {
  const isAdmitted = ({ phase }: CachedChildResource): boolean => !!phase && phase !== 'Pending';
  return {
    isAdmitted,
    schedulerName: 'volcano',
    podMetadata: (job, type) => ({
      annotations: {
        'scheduling.k8s.io/group-name': job.name,
        ...(!options.omitsTaskSpec && { 'volcano.sh/task-spec': type.toLowerCase() }),
      },
    }),
    podGroup: {
      ...podGroup(options, {
        apiVersion: 'scheduling.volcano.sh/v1beta1',
        leastMembers: 0,
        countsSucceededPods: true,
        ownFields: {
          // Volcano's webhook may have moved the group to its namespace's queue, so an existing queue is never changed.
          queue: ({ queue }, current) => current?.queue || queue || 'default',
          priorityClassName: ({ priorityClass }) => priorityClass || undefined,
        },
        problems: (status, earlier) => causesInPodGroup(status?.conditions ?? [], earlier),
      }),
      ...(!options.createsPodsWhileQueued && { holds: 'start', isReady: isAdmitted }),
    },
  };
}

function schedulerPlugins(schedulerName: string, options: GangOptions): Omit<Gang, 'schedulerOf'> {
  return {
    isAdmitted: () => true,
    schedulerName,
    podMetadata: (job) => ({ labels: { 'scheduling.x-k8s.io/pod-group': job.name } }),
    podGroup: podGroup(options, {
      apiVersion: 'scheduling.x-k8s.io/v1alpha1',
      leastMembers: 1,
      // It is a kube-scheduler, which does not watch pods that have ended.
      countsSucceededPods: false,
      ownFields: {
        scheduleTimeoutSeconds: ({ scheduleTimeoutSeconds }) => scheduleTimeoutSeconds,
      },
    }),
  };
}

function podGroup(
  options: GangOptions,
  { apiVersion, leastMembers, countsSucceededPods, ownFields, problems }: PodGroupKind,
): ChildResource {
  const kept = ['minMember', 'minResources', ...Object.keys(ownFields)];
  const specOf = (job: Job, context: ChildResourceContext): Content => {
    const policy = options.schedulingPolicy?.(job) ?? job.runPolicy.schedulingPolicy ?? {};
    const members = membersOf(job, context, countsSucceededPods);
    const memberCount = members.reduce((total, { count }) => total + count, 0);
    const minMember = Math.max(leastMembers, Math.min(policy.minAvailable ?? memberCount, memberCount));
    const current = context.current?.content.spec as Content | undefined;
    // A pod that is created only once other members run cannot be placed together with them. It still needs room.
    const mayWaitForMembers = job.groups.filter((group) => !group.dependsOn || startsAfterPeers(job, group));
    const waiting = countWaitingToStart(job, context, mayWaitForMembers);
    return {
      minMember: Math.max(leastMembers, Math.min(minMember, memberCount - waiting)),
      minResources: policy.minResources ?? minResources(job, members, minMember, context),
      ...Object.fromEntries(
        Object.entries(ownFields).map(([field, value]) => [field, value(policy, current)]),
      ),
    };
  };

  return {
    source: childResourceSource(
      defineResource<PodGroup>(apiVersion, 'PodGroup', 'podgroups'),
      ({ spec, status }, previous) => ({
        content: { spec: Object.fromEntries(kept.map((field) => [field, spec?.[field]])) },
        phase: status?.phase,
        problems: problems?.(status, previous?.problems),
      }),
      options.watchLabels,
    ),
    name: (job) => job.name,
    wanted: (job, context) => ({
      annotations: options.omitsJobAnnotations ? {} : job.annotations,
      content: { spec: specOf(job, context) },
    }),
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
