import { launcherWaitCause, type MPIJobV2beta1Spec } from '@muster/crd-schema';
import type { GangOptions } from '../../framework.ts';
import type { Job } from '../../job.ts';
import type { ReplicaStates } from '../../pods/replica-states.ts';

/** What the launcher waits for, if it must not be created yet. */
export function launcherWait(job: Job<MPIJobV2beta1Spec>, replicas: ReplicaStates): string | undefined {
  if (!launcherWaitCause(job.spec, job.policy)) return undefined;
  const ready = replicas.inState('running').filter(({ type, pod }) => type === 'Worker' && pod?.isReady);
  return ready.length < job.count('Worker')
    ? 'The launcher is created once every worker is ready'
    : undefined;
}

export const gang: GangOptions = {
  overridesScheduler: true,
  createsPodsWhileQueued: true,
  omitsJobAnnotations: true,
  omitsTaskSpec: true,
  schedulingPolicy({ runPolicy: { schedulingPolicy: own }, annotations, group }) {
    const priorityClassOf = (type: string) => group(type)?.template.spec?.priorityClassName;
    return {
      ...own,
      queue: own?.queue || annotations['scheduling.volcano.sh/queue-name'],
      priorityClass: own?.priorityClass || priorityClassOf('Launcher') || priorityClassOf('Worker'),
      scheduleTimeoutSeconds: own?.scheduleTimeoutSeconds ?? 0,
    };
  },
};
