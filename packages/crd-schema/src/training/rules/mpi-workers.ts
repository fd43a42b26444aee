import { rule, type Rule } from '../../validation/rule.ts';
import type { Pruned } from '../../validation/validate.ts';
import type { ReplicaSpecs } from '../spec.ts';
import { MAX_LABEL } from './names.ts';

interface Spec {
  readonly mpiReplicaSpecs?: ReplicaSpecs;
}

const workersOf = (spec: unknown): number =>
  (spec as Spec | undefined)?.mpiReplicaSpecs?.['Worker']?.replicas ?? 0;

/** `workersOf` in CEL. */
function celWorkers(spec: string): string {
  const map = `${spec}.mpiReplicaSpecs`;
  return `('Worker' in ${map} && has(${map}['Worker'].replicas) ? ${map}['Worker'].replicas : 0)`;
}

/** The default of `replicas` is 0 for workers, and a Worker entry that makes no pod is a mistake. */
export function workersAreCounted(): Rule {
  return rule<Spec>({
    at: ['spec'],
    field: '.mpiReplicaSpecs[Worker].replicas',
    type: 'Invalid',
    message: 'must be set to 1 or more: for a job without workers, leave Worker out',
    always: {
      cel: (spec) => `!('Worker' in ${spec}.mpiReplicaSpecs) || ${celWorkers(spec)} >= 1`,
      holds: (spec) => spec.mpiReplicaSpecs?.['Worker'] === undefined || workersOf(spec) >= 1,
    },
  });
}

/** A pod's hostname is a DNS label. `<name>-launcher` is as long as `<name>-worker-0`, so the last worker's decides. */
export function hostnamesFit(): Rule {
  const room = MAX_LABEL - '-worker-'.length;
  return rule<Pruned>({
    at: [],
    field: '.metadata.name',
    type: 'Invalid',
    message:
      `must be short enough for every hostname, <name>-worker-<index>, to fit in ${MAX_LABEL} characters: ` +
      'use a shorter name or fewer workers',
    always: {
      cel(job) {
        const workers = celWorkers(`${job}.spec`);
        const lastIndex = `${workers} > 0 ? ${workers} - 1 : 0`;
        return `!has(${job}.spec) || size(${job}.metadata.name) + size(string(${lastIndex})) <= ${room}`;
      },
      holds: ({ metadata: { name = '' }, spec }) =>
        spec === undefined || `${name}${Math.max(0, workersOf(spec) - 1)}`.length <= room,
    },
  });
}
