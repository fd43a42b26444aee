import { alternatives } from '../../validation/field-error.ts';
import { rule, type Rule } from '../../validation/rule.ts';
import type { Pruned } from '../../validation/validate.ts';
import { celReplicas, replicasOf, type ReplicaLayout } from '../layout.ts';
import { MAX_REPLICAS, type ReplicaSpecs } from '../spec.ts';

const NAME_PART = /^[A-Za-z0-9]([-A-Za-z0-9]*[A-Za-z0-9])?$/;

/** Which replica types a job has, and how many replicas. */
export function replicaMapRules(layout: ReplicaLayout): Rule[] {
  const at = ['spec', layout.replicaField];
  return [
    // `required` in the schema would refuse every later write to a stored job that has no spec.
    rule<Pruned>({
      at: [],
      field: `.spec.${layout.replicaField}`,
      type: 'Required',
      message: 'is required',
      always: { cel: (job) => `has(${job}.spec)`, holds: (job) => job.spec !== undefined },
    }),
    rule<ReplicaSpecs>({
      at,
      type: 'Required',
      message: `must have at least one replica type: ${alternatives(layout.replicaTypes)}`,
      always: { cel: (map) => `size(${map}) > 0`, holds: (map) => Object.keys(map).length > 0 },
    }),
    ...(layout.anyReplicaType ? [usableKeys(at), distinctKeys(at)] : [knownKeys(at, layout)]),
    boundedTotal(at, layout),
  ];
}

function knownKeys(at: string[], { replicaTypes }: ReplicaLayout): Rule {
  return eachKey(at, `k in [${replicaTypes.map((type) => `'${type}'`).join(', ')}]`, {
    type: 'NotSupported',
    message: `a replica type must be ${alternatives(replicaTypes)}, in exactly that case`,
    accepts: (key) => replicaTypes.includes(key),
  });
}

function usableKeys(at: string[]): Rule {
  return eachKey(at, `k.matches('${NAME_PART.source}')`, {
    type: 'Invalid',
    message:
      "a replica type becomes part of pod names, so it must be letters and digits, with '-' only inside",
    accepts: (key) => NAME_PART.test(key),
  });
}

function eachKey(
  at: string[],
  cel: string,
  { accepts, ...report }: Pick<Rule, 'type' | 'message'> & { accepts: (key: string) => boolean },
): Rule {
  const refused = (map: ReplicaSpecs, old: ReplicaSpecs = {}) =>
    Object.keys(map).filter((key) => !accepts(key) && !Object.hasOwn(old, key));
  const holds = (map: ReplicaSpecs, old?: ReplicaSpecs) => refused(map, old).length === 0;
  return rule<ReplicaSpecs>({
    at,
    ...report,
    always: { cel: (map) => `${map}.all(k, ${cel})`, holds },
    onUpdate: { cel: `self.all(k, ${cel} || k in oldSelf)`, holds },
    blame: (map, old) => refused(map, old).map((key) => `[${key}]`),
  });
}

function distinctKeys(at: string[]): Rule {
  return rule<ReplicaSpecs>({
    at,
    type: 'Invalid',
    message: 'replica types must differ by more than case, or their pods would have the same names',
    always: {
      cel: (map) => `${map}.all(a, ${map}.all(b, a == b || a.lowerAscii() != b.lowerAscii()))`,
      holds: (map) =>
        new Set(Object.keys(map).map((key) => key.toLowerCase())).size === Object.keys(map).length,
    },
  });
}

function boundedTotal(at: string[], layout: ReplicaLayout): Rule {
  const celTotal = (map: string) => `${map}.map(k, ${celReplicas(layout, map)}).sum()`;
  const total = (map: ReplicaSpecs) =>
    Object.entries(map).reduce((sum, [type, entry]) => sum + replicasOf(layout, type, entry), 0);
  return rule<ReplicaSpecs>({
    at,
    type: 'Invalid',
    message: `replicas must add up to at most ${MAX_REPLICAS}`,
    always: {
      cel: (map) => `${celTotal(map)} <= ${MAX_REPLICAS}`,
      holds: (map) => total(map) <= MAX_REPLICAS,
    },
    onUpdate: {
      cel: `${celTotal('self')} <= ${MAX_REPLICAS} || ${celTotal('self')} <= ${celTotal('oldSelf')}`,
      holds: (map, old) => total(map) <= Math.max(MAX_REPLICAS, total(old)),
    },
  });
}
