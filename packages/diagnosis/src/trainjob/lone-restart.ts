import { TrainingAnnotation } from '@muster/crd-schema';
import type { Finding } from '../finding.ts';
import { type Facts, lastIncident } from '../job/facts.ts';

/**
 * By default a TrainJob restarts only the rank that has failed. Its peers may never notice, and all pods then run while no
 * training does. Nothing in their status shows that, so a job that looks healthy is told of the risk.
 */
export function loneRestartAdvice(facts: Facts, { cause }: Finding): string[] {
  const { trainJob, groups, policy, kubectlArgs } = facts;
  const { scope, first } = lastIncident(facts) ?? {};
  const hasPeers = groups.some(({ type, replicas }) => type === first?.type && replicas > 1);
  if (!trainJob || cause !== 'Healthy' || scope !== 'pod' || !hasPeers || policy.restartScope === 'job')
    return [];
  return [
    `Pod ${first?.pod} was restarted alone. If the ranks now wait for one another, restart them all: kubectl muster restart ${kubectlArgs}`,
    `To have that done after every failure: kubectl annotate ${kubectlArgs} ${TrainingAnnotation.restartScope}=job`,
  ];
}
