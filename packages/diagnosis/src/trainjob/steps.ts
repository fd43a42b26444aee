// The replicated jobs of a TrainJob do not all run at once. One that has finished, or that waits for another, rightly has no
// running pod.

import { isSameKind, type TrainingJob, type TrainingKind } from '@muster/crd-schema';
import { replicaTypeOf } from '@muster/labels';
import { type EngineSpec, type ReplicatedJob, trainJobKind } from '@muster/trainjob-controller';
import type { JobEvidence } from '../evidence.ts';

export interface WaitingStep {
  readonly name: string;
  /** Those of its dependencies that are not met. */
  readonly awaits: ReplicatedJob['dependsOn'];
}

export interface Steps {
  readonly finished: readonly string[];
  readonly waiting: readonly WaitingStep[];
}

/** `job` is from `asTrainingJob`, which estimates them if the runtime is not known. A job of another kind has none. */
export function replicatedJobsOf(kind: TrainingKind, job: TrainingJob): readonly ReplicatedJob[] {
  return isSameKind(kind, trainJobKind) ? (job.spec as EngineSpec).resolved.replicatedJobs : [];
}

/** It goes by the job's status, as the operator last wrote it. Both lists are empty for any other kind of job. */
export function stepsOf({ kind, job, trainJob, pods = [] }: JobEvidence): Steps {
  const steps = replicatedJobsOf(kind, job);
  const statusOf = (name: string) => trainJob?.object.status?.jobsStatus?.find((each) => each.name === name);
  const isMet = ({ name, status }: ReplicatedJob['dependsOn'][number]): boolean => {
    const { ready = 0, succeeded = 0 } = statusOf(name) ?? {};
    const { jobs = 0 } = steps.find((each) => each.name === name) ?? {};
    return succeeded + (status === 'Ready' ? ready : 0) >= jobs;
  };
  const hasBegun = (name: string): boolean =>
    !!statusOf(name)?.active || pods.some((pod) => replicaTypeOf(pod) === name);
  const finished = steps.map(({ name }) => name).filter((name) => isMet({ name, status: 'Complete' }));
  const waiting = steps
    .map(({ name, dependsOn }) => ({ name, awaits: dependsOn.filter((each) => !isMet(each)) }))
    .filter(({ name, awaits }) => awaits.length > 0 && !finished.includes(name) && !hasBegun(name));
  return { finished, waiting };
}

export function describeWait({ name, awaits }: WaitingStep): string {
  const until = awaits.map((each) => `${each.name} is ${each.status.toLowerCase()}`).join(' and ');
  return `The step ${name} gets its pods once ${until}.`;
}
