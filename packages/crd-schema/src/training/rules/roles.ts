import { rule, type Rule } from '../../validation/rule.ts';
import type { ReplicaSpecs } from '../spec.ts';

// These rules are attached to the spec and not to the replica map, because the API server garbles the path of a `field`
// that starts with a map key.
type Spec = Record<string, ReplicaSpecs | undefined>;

/** The job must have replicas of this type. */
export function requiresType(replicaField: string, type: string): Rule {
  return rule<Spec>({
    at: ['spec'],
    field: `.${replicaField}[${type}]`,
    type: 'Required',
    message: `the job must have a ${type}`,
    always: {
      cel: (spec) => `'${type}' in ${spec}.${replicaField}`,
      holds: (spec) => spec[replicaField]?.[type] !== undefined,
    },
  });
}

/** If the job has this type, it has one replica of it. With `explicit`, `replicas: 1` must be written and not defaulted. */
export function singleReplica(replicaField: string, type: string, { explicit = false } = {}): Rule {
  return rule<Spec>({
    at: ['spec'],
    field: `.${replicaField}[${type}].replicas`,
    type: 'Forbidden',
    message: explicit ? 'must be set to 1' : 'must be 1',
    always: {
      cel: (spec) => {
        const map = `${spec}.${replicaField}`;
        const replicas = `${map}['${type}'].replicas`;
        return `!('${type}' in ${map}) || (has(${replicas}) ? ${replicas} == 1 : ${!explicit})`;
      },
      holds: (spec) => {
        const entry = spec[replicaField]?.[type];
        return !entry || (entry.replicas === undefined ? !explicit : entry.replicas === 1);
      },
    },
  });
}
