import * as z from 'zod';
import { embedded } from '../schema/embedded.ts';
import { count } from '../schema/scalars.ts';
import { rule, type Rule } from '../validation/rule.ts';
import type { ReplicaGroup } from './kind.ts';

/** The fields of `elasticPolicy` that PyTorchJob and PaddleJob share. */
export const elasticFields = {
  minReplicas: count().describe(
    'The fewest workers to train with. Default: maxReplicas, else Worker replicas.',
  ),
  maxReplicas: count().describe(
    'The most workers to train with. Default: minReplicas, else Worker replicas.',
  ),
  maxRestarts: count().describe('How often the launcher inside the pods may restart the training processes.'),
  metrics: z
    .array(embedded('MetricSpec'))
    .describe('What to scale the workers on. For the fields, see: kubectl explain hpa.spec.metrics'),
};

interface Range {
  minReplicas?: number;
  maxReplicas?: number;
}

export function withDefaultRange<Policy extends Range>(
  policy: Policy,
  groups: readonly ReplicaGroup[],
): Policy {
  const workers = groups.find(({ type }) => type === 'Worker')?.replicas;
  const minReplicas = policy.minReplicas ?? policy.maxReplicas ?? workers;
  return { ...policy, minReplicas, maxReplicas: policy.maxReplicas ?? minReplicas };
}

export function orderedRange(): Rule {
  return rule<Range>({
    at: ['spec', 'elasticPolicy'],
    field: '.minReplicas',
    type: 'Invalid',
    message: 'must not be above maxReplicas',
    always: {
      cel: (policy) =>
        `!has(${policy}.minReplicas) || !has(${policy}.maxReplicas) || ${policy}.minReplicas <= ${policy}.maxReplicas`,
      holds: ({ minReplicas = -Infinity, maxReplicas = Infinity }) => minReplicas <= maxReplicas,
    },
  });
}
