import { TrainingAnnotation } from '@muster/crd-schema';
import type { AdvisedJob, AdvisedTrainJob, AdviceSubject } from '../advice/subject.ts';
import { hasLauncherJob } from '../mpi/launcher-pods.ts';
import { mpiSpecOf } from '../mpi/spec.ts';
import { defaultInUse } from './defaults.ts';
import type { Facts } from './facts.ts';
import { runtimeTitleOf } from '../trainjob/runtime.ts';
import { replicatedJobsOf } from '../trainjob/steps.ts';

/** What advice about a replica of this type needs to know of the job. */
export function subjectOf(facts: Facts, type?: string): AdviceSubject {
  const { job, groups, kubectlArgs, wanted, runPolicy, policy } = facts;
  const group = groups.find((each) => each.type.toLowerCase() === type?.toLowerCase());
  const hasFailed = facts.condition('Failed') !== undefined;
  return {
    namespace: job.metadata.namespace,
    spec: group?.template.spec,
    template: group?.template.spec,
    job: {
      kubectlArgs,
      hasFailed,
      replicas: wanted,
      runPolicy,
      policy,
      restartPolicy: group?.restartPolicy,
      ssh: sshOf(facts),
      trainJob: advisedTrainJobOf(facts, type),
      hasDefaultScope:
        defaultInUse(facts, TrainingAnnotation.restartScope)?.value === 'job' ||
        (defaultInUse(facts, TrainingAnnotation.restartStrategy)?.value === 'in-place' &&
          job.metadata.annotations?.[TrainingAnnotation.restartScope] !== 'job'),
    },
  };
}

function sshOf(facts: Facts): AdvisedJob['ssh'] {
  const { name } = facts.job.metadata;
  if (hasLauncherJob(facts.kind))
    return { name, keyPath: mpiSpecOf(facts).sshAuthMountPath ?? '', keyPathField: 'spec.sshAuthMountPath' };
  const mpi = facts.trainJob?.runtime?.spec?.mlPolicy?.mpi;
  const keyPathField = "the runtime's spec.mlPolicy.mpi.sshAuthMountPath";
  return mpi && { name, keyPath: mpi.sshAuthMountPath ?? '/root/.ssh', keyPathField };
}

/** Without a `type`, it is about the trainer. */
export function advisedTrainJobOf(
  { kind, job, trainJob }: Facts,
  type?: string,
): AdvisedTrainJob | undefined {
  if (!trainJob) return undefined;
  const step = type
    ? (replicatedJobsOf(kind, job).find(({ name }) => name === type)?.step ?? type)
    : 'trainer';
  const isMpiNode = type === 'node' && !!trainJob.runtime?.spec?.mlPolicy?.mpi?.runLauncherAsNode;
  return {
    runtime: runtimeTitleOf(trainJob.object),
    step,
    takesResourcesPerNode: step === 'trainer' || isMpiNode,
  };
}
