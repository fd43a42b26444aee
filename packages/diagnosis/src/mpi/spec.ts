import { applyDefaults, launcherWaitCause, type MPIJobV2beta1Spec } from '@muster/crd-schema';
import type { Facts } from '../job/facts.ts';

/** The spec of an MPIJob `v2beta1`, with its defaults. */
export const mpiSpecOf = ({ kind, job }: Facts): Partial<MPIJobV2beta1Spec> =>
  applyDefaults(kind, job).spec as Partial<MPIJobV2beta1Spec>;

const WAIT_CAUSES = {
  CreationPolicy: 'its launcherCreationPolicy is WaitForWorkersReady',
  Recovery: 'its recovery settings would act on a launcher that failed for starting too early',
};

/** Why the operator creates the launcher only once every worker is ready, if it does. */
export function whyLauncherWaits(facts: Facts): string | undefined {
  const cause = launcherWaitCause(mpiSpecOf(facts), facts.policy);
  return cause && WAIT_CAUSES[cause];
}
