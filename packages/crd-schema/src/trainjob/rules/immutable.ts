// What cannot change in a TrainJob. A rule that compared whole values would refuse Kueue's updates, and a second `kubectl
// apply` after one, since they spell the same values differently (see same-values.ts). CEL cannot afford a canonical form
// of everything, so in two places below it compares less than `holds` does, and only the webhook refuses the rest.

import type { EnvVar, ResourceRequirements } from '@muster/kubernetes-api/core/v1';
import type { Selector } from '../../schema/open-api-schema.ts';
import { rule, type Rule } from '../../validation/rule.ts';
import type { PodSpecPatch } from '../job-spec.ts';
import { isSame } from '../same-values.ts';

type Fields = Readonly<Record<string, unknown>>;

/** How to tell that one field of an object is unchanged. */
interface Comparison {
  /** `now` and `old` are expressions for the field, which may be absent. */
  cel(now: string, old: string): string;
  holds(now: unknown, old: unknown): boolean;
}

const ifBoth = (now: string, old: string, same: string): string =>
  `(has(${now}) && has(${old}) ? ${same} : has(${now}) == has(${old}))`;

const ifBothOrEmpty = (now: string, old: string, same: string): string =>
  `(has(${now}) && has(${old}) ? ${same} : (!has(${now}) || size(${now}) == 0) && (!has(${old}) || size(${old}) == 0))`;

const sameJson = (now: unknown, old: unknown): boolean => JSON.stringify(now) === JSON.stringify(old);

const value: Comparison = { cel: (now, old) => ifBoth(now, old, `${now} == ${old}`), holds: sameJson };

/** For an object whose own fields have rules. Those are not checked when it is added or removed. */
const presence: Comparison = {
  cel: (now, old) => `has(${now}) == has(${old})`,
  holds: (now, old) => (now === undefined) === (old === undefined),
};

const list: Comparison = {
  cel: (now, old) => ifBothOrEmpty(now, old, `${now} == ${old}`),
  holds: (now = [], old = []) => sameJson(now, old),
};

const hasValue = ({ value, valueFrom }: EnvVar): boolean => Boolean(value) || valueFrom !== undefined;
const celWithValues = (env: string) =>
  `${env}.filter(e, has(e.valueFrom) || (has(e.value) && size(e.value) > 0))`;

const env: Comparison = {
  cel: (now, old) =>
    ifBothOrEmpty(now, old, `size(${now}) == size(${old}) && ${celWithValues(now)} == ${celWithValues(old)}`),
  holds: (now, old) => {
    const [a, b] = [now ?? [], old ?? []] as [EnvVar[], EnvVar[]];
    return (
      a.length === b.length && isSame('Container', { env: a.filter(hasValue) }, { env: b.filter(hasValue) })
    );
  },
};

/** The API server prices each parse of a quantity as if it filled a whole request, so CEL can compare only a few. */
const COMMON_RESOURCES = ['cpu', 'memory', 'nvidia.com/gpu', 'amd.com/gpu', 'google.com/tpu'];

// Kubernetes 1.30 takes `==` between two quantities to have no bound on its cost.
const celIsAmount = (text: string, whole: string): string =>
  `quantity(${text}).sub(int(${whole})).compareTo(quantity('0')) == 0`;

/** Equal texts are not parsed, so one that the schema's pattern allows and CEL cannot parse does not block every update. */
const celSameAmount = (a: string, b: string): string =>
  `(${a} == ${b} || (type(${a}) == string ? ` +
  `(type(${b}) == string ? quantity(${a}).compareTo(quantity(${b})) == 0 : ${celIsAmount(a, b)}) : ` +
  `(type(${b}) == string ? ${celIsAmount(b, a)} : false)))`;

const celSameResource = (now: string, old: string, name: string): string =>
  `('${name}' in ${now} && '${name}' in ${old} ? ${celSameAmount(`${now}['${name}']`, `${old}['${name}']`)} : ` +
  `('${name}' in ${now}) == ('${name}' in ${old}))`;

const amounts: Comparison = {
  cel: (now, old) =>
    ifBothOrEmpty(
      now,
      old,
      [
        `size(${now}) == size(${old})`,
        ...COMMON_RESOURCES.map((name) => celSameResource(now, old, name)),
      ].join(' && '),
    ),
  holds: (now, old) => isSame('ResourceRequirements', { limits: now }, { limits: old }),
};

const claims: Comparison = {
  cel: (now, old) => ifBothOrEmpty(now, old, `size(${now}) == size(${old})`),
  holds: (now, old) => isSame('ResourceRequirements', { claims: now }, { claims: old }),
};

function immutableFields(at: Selector, fields: Readonly<Record<string, Comparison>>): Rule[] {
  return Object.entries(fields).map(([name, { cel, holds }]) =>
    rule<Fields>({
      at,
      field: `.${name}`,
      type: 'Invalid',
      message: 'is immutable: create a new job to change it',
      onUpdate: {
        cel: cel(`self.${name}`, `oldSelf.${name}`),
        holds: (now, old) => holds(now[name], old[name]),
      },
    }),
  );
}

const POD_PATCH = [
  ...['spec', 'runtimePatches', '*', 'trainingRuntimeSpec', 'template', 'spec', 'replicatedJobs', '*'],
  ...['template', 'spec', 'template', 'spec'],
];

/** Such a field may still be added or removed: Kueue drops those that its version of the API does not have. */
function immutableOnceSet(field: keyof PodSpecPatch, cel = 'self == oldSelf'): Rule {
  return rule({
    at: [...POD_PATCH, field],
    type: 'Invalid',
    message:
      'is immutable once set: only metadata, nodeSelector, affinity, tolerations and schedulingGates can change',
    onUpdate: {
      cel,
      holds: (now, old) => isSame('PodTemplateSpec', { spec: { [field]: now } }, { spec: { [field]: old } }),
    },
  });
}

const resources: Record<keyof ResourceRequirements, Comparison> = {
  requests: amounts,
  limits: amounts,
  claims,
};

export const immutabilityRules: readonly Rule[] = [
  ...immutableFields(['spec'], { trainer: presence, initializer: presence, activeDeadlineSeconds: value }),
  ...[['runtimeRef', 'name'], ['runtimeRef', 'kind'], ['runtimeRef', 'apiGroup'], ['managedBy']].map((at) =>
    rule<string>({
      at: ['spec', ...at],
      type: 'Invalid',
      message: 'is immutable: create a new job to change it',
      onUpdate: { cel: 'self == oldSelf', holds: sameJson },
    }),
  ),
  ...immutableFields(['spec', 'trainer'], {
    image: value,
    command: list,
    args: list,
    env,
    numNodes: value,
    numProcPerNode: value,
    resourcesPerNode: presence,
  }),
  ...immutableFields(['spec', 'trainer', 'resourcesPerNode'], resources),
  ...immutableFields(['spec', 'initializer'], { dataset: presence, model: presence }),
  ...['dataset', 'model'].flatMap((name) =>
    immutableFields(['spec', 'initializer', name], { storageUri: value, env, secretRef: value }),
  ),
  immutableOnceSet('serviceAccountName'),
  immutableOnceSet('terminationGracePeriodSeconds'),
  immutableOnceSet('securityContext'),
  immutableOnceSet('imagePullSecrets'),
  // These hold quantities, and fields such as `readOnly: false` that Go drops.
  ...(['volumes', 'containers', 'initContainers'] as const).map((field) =>
    immutableOnceSet(field, 'size(self) == size(oldSelf)'),
  ),
];
