// What the CRDs of both kinds of runtime refuse. Nothing in a runtime is immutable, since each job keeps its own copy.

import { rule, type Rule } from '../../validation/rule.ts';
import type { JobSetSpec } from '../jobset-spec.ts';
import type { RuntimeSpec } from '../runtime-spec.ts';
import { atLeastOne } from './at-least-one.ts';

const FRAMEWORKS = ['torch', 'mpi', 'jax', 'xgboost', 'flux'] as const;
const JOBSET = ['spec', 'template', 'spec'];

export const runtimeRules: readonly Rule[] = [
  atLeastOne(['spec', 'mlPolicy', 'numNodes']),
  atLeastOne(['spec', 'mlPolicy', 'mpi', 'numProcPerNode']),
  atLeastOne(['spec', 'mlPolicy', 'flux', 'numProcPerNode']),
  rule<NonNullable<RuntimeSpec['mlPolicy']>>({
    at: ['spec', 'mlPolicy'],
    type: 'Invalid',
    message: 'must have at most one of torch, mpi, jax, xgboost and flux',
    always: {
      cel: (policy) => `${FRAMEWORKS.map((name) => `(has(${policy}.${name}) ? 1 : 0)`).join(' + ')} <= 1`,
      holds: (policy) => FRAMEWORKS.filter((name) => policy[name]).length <= 1,
    },
  }),
  rule<string[]>({
    at: ['spec', 'mlPolicy', 'torch', 'envInjection', 'targets', '*', 'containerNames'],
    type: 'Invalid',
    message: 'must not have "node": the trainer always gets the variables',
    always: { cel: (names) => `!('node' in ${names})`, holds: (names) => !names.includes('node') },
  }),
  rule<JobSetSpec>({
    at: JOBSET,
    field: '.startupPolicy',
    type: 'Invalid',
    message: 'cannot be InOrder while a replicated job has dependsOn; remove one of the two',
    always: {
      cel: (spec) =>
        `!has(${spec}.startupPolicy) || ${spec}.startupPolicy.startupPolicyOrder != 'InOrder' || ` +
        `!has(${spec}.replicatedJobs) || ${spec}.replicatedJobs.all(job, !has(job.dependsOn))`,
      holds: ({ startupPolicy, replicatedJobs = [] }) =>
        startupPolicy?.startupPolicyOrder !== 'InOrder' || replicatedJobs.every((job) => !job.dependsOn),
    },
  }),
  // On the list of policies, because the API server cannot pair the items of an atomic list with their old values.
  rule<NonNullable<JobSetSpec['volumeClaimPolicies']>>({
    at: [...JOBSET, 'volumeClaimPolicies'],
    type: 'Invalid',
    message: "must not give a template a namespace: each claim is created in its job's",
    always: {
      cel: (policies) =>
        `${policies}.all(p, !has(p.templates) || p.templates.all(t, ` +
        '!has(t.metadata) || !has(t.metadata.__namespace__) || size(t.metadata.__namespace__) == 0))',
      holds: (policies) =>
        policies.every(({ templates = [] }) => templates.every((each) => !each.metadata?.namespace)),
    },
  }),
];
