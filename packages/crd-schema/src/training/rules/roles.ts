import { rule, type Rule } from '../../validation/rule.ts';
import type { ReplicaSpecs } from '../spec.ts';

/** The job must have replicas of this type. */
export function requiresType(replicaField: string, type: string): Rule {
  return rule<ReplicaSpecs>({
    at: ['spec', replicaField],
    field: `[${type}]`,
    type: 'Required',
    message: `the job must have a ${type}`,
    always: { cel: (map) => `'${type}' in ${map}`, holds: (map) => Object.hasOwn(map, type) },
  });
}

/** If the job has this type, it has one replica of it. `explicit` refuses to take that as the default. */
export function singleReplica(replicaField: string, type: string, { explicit = false } = {}): Rule {
  return rule<ReplicaSpecs>({
    at: ['spec', replicaField],
    field: `[${type}].replicas`,
    type: 'Forbidden',
    message: explicit ? 'must be set to 1' : 'must be 1',
    always: {
      cel: (map) => {
        const replicas = `${map}['${type}'].replicas`;
        return `!('${type}' in ${map}) || (has(${replicas}) ? ${replicas} == 1 : ${!explicit})`;
      },
      holds: ({ [type]: entry }) =>
        !entry || (entry.replicas === undefined ? !explicit : entry.replicas === 1),
    },
  });
}
