import type { SchedulingPolicy } from '@muster/crd-schema';
import type { PodTemplateSpec } from '@muster/kubernetes-api/core/v1';
import {
  type ChildResource,
  type Content,
  type Gang,
  gangFor,
  type Job,
} from '@muster/training-job-controller/engine';
import { leadOf } from '../groups.ts';
import type { PodGroupSettings, ResolvedJob } from '../resolve/resolved-job.ts';
import { resolvedOf } from '../resolved-of.ts';
import { WATCH_LABELS } from './watch-labels.ts';

function schedulingPolicy(job: Job): SchedulingPolicy {
  const settings = resolvedOf(job).podGroup;
  return settings?.scheduler === 'volcano'
    ? { queue: settings.queue, priorityClass: settings.priorityClassName }
    : { scheduleTimeoutSeconds: settings?.scheduleTimeoutSeconds };
}

/** A runtime names the scheduler of its own pods. */
const schedulerOf = ({ spec }: PodTemplateSpec = {}): string => spec?.schedulerName || 'default-scheduler';

function gangOf(scheduler: PodGroupSettings['scheduler']): Gang {
  const gang = gangFor(scheduler, {
    schedulingPolicy,
    createsPodsWhileQueued: true,
    omitsJobAnnotations: true,
    omitsTaskSpec: true,
    watchLabels: WATCH_LABELS,
  }) as Gang;
  const podGroup: ChildResource = {
    ...gang.podGroup,
    // Few clusters have either CRD, and a job that needs neither must not wait for them.
    source: { ...gang.podGroup.source, onDemand: true },
    lifetime: 'job',
    wanted(job, context) {
      const wanted = gang.podGroup.wanted(job, context);
      const settings = resolvedOf(job).podGroup;
      if (!wanted || context.current || settings?.scheduler !== 'volcano') return wanted;
      // It comes from the snapshot and so never changes. The cache therefore need not hold it.
      const spec = { ...(wanted.content.spec as Content), networkTopology: settings.networkTopology };
      return { ...wanted, content: { spec } };
    },
  };
  return { ...gang, podGroup, schedulerOf };
}

export const gangs = { volcano: gangOf('volcano'), coscheduling: gangOf('coscheduling') };

export function gangOfJob(resolved: ResolvedJob): Gang | undefined {
  if (resolved.podGroup?.scheduler !== 'coscheduling') return resolved.podGroup && gangs.volcano;
  // The plugin may run in a scheduler of any name.
  return { ...gangs.coscheduling, schedulerName: schedulerOf(leadOf(resolved)?.template) };
}
