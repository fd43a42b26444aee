import { applyDefaults, type MPIJobV2beta1Spec } from '@muster/crd-schema';
import type { Facts } from '../job/facts.ts';

/** The spec of an MPIJob `v2beta1`, with its defaults. */
export const mpiSpecOf = ({ kind, job }: Facts): Partial<MPIJobV2beta1Spec> =>
  applyDefaults(kind, job).spec as Partial<MPIJobV2beta1Spec>;

/** Why the operator creates the launcher only once every worker is ready, if it does. */
export function whyLauncherWaits(facts: Facts): string | undefined {
  if (mpiSpecOf(facts).launcherCreationPolicy !== 'AtStartup')
    return 'its launcherCreationPolicy is WaitForWorkersReady';
  const { restartScope, failureRules, identicalFailureLimit } = facts.policy;
  return restartScope === 'job' || failureRules.length > 0 || identicalFailureLimit !== undefined
    ? 'its recovery settings would act on a launcher that failed for starting too early'
    : undefined;
}
