import type { TrainingPolicy } from '../annotations/training-policy.ts';
import type { MPIJobV2beta1Spec } from './kinds/mpi-v2beta1.ts';

/** What makes the launcher of an MPIJob `v2beta1` wait until every worker is ready, if anything. `spec` has its defaults. */
export function launcherWaitCause(
  { launcherCreationPolicy }: Pick<MPIJobV2beta1Spec, 'launcherCreationPolicy'>,
  { restartScope, failureRules, identicalFailureLimit }: TrainingPolicy,
): 'CreationPolicy' | 'Recovery' | undefined {
  if (launcherCreationPolicy !== 'AtStartup') return 'CreationPolicy';
  // A launcher that starts before its workers fails until they are up. These policies would act on such failures.
  return restartScope === 'job' || failureRules.length > 0 || identicalFailureLimit !== undefined
    ? 'Recovery'
    : undefined;
}
