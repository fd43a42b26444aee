import { TrainingAnnotation } from '@muster/crd-schema';
import type { AdviceSubject } from '../advice/subject.ts';
import { hasLauncherJob } from '../mpi/launcher-pods.ts';
import { mpiSpecOf } from '../mpi/spec.ts';
import { defaultInUse } from './defaults.ts';
import type { Facts } from './facts.ts';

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
      ssh: hasLauncherJob(facts.kind)
        ? { name: job.metadata.name, keyPath: mpiSpecOf(facts).sshAuthMountPath ?? '' }
        : undefined,
      hasDefaultScope:
        defaultInUse(facts, TrainingAnnotation.restartScope)?.value === 'job' ||
        (defaultInUse(facts, TrainingAnnotation.restartStrategy)?.value === 'in-place' &&
          job.metadata.annotations?.[TrainingAnnotation.restartScope] !== 'job'),
    },
  };
}
