// What the CRD of TrainJob refuses.

import { dnsLabel } from '../../training/rules/names.ts';
import { rule, type Rule } from '../../validation/rule.ts';
import type { TrainJobSpec } from '../job-spec.ts';
import { areSamePatches } from '../same-values.ts';
import { atLeastOne } from './at-least-one.ts';
import { immutabilityRules } from './immutable.ts';

const URI = /^([A-Za-z][A-Za-z0-9+.-]*:[/][/].+)?$/;
const DOMAIN_PREFIXED_PATH =
  /^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*[/][-A-Za-z0-9/._~%!$&'()*+,;=:]+$/;

function matching(at: readonly string[], pattern: RegExp, message: string): Rule {
  return rule<string>({
    at,
    type: 'Invalid',
    message,
    always: { cel: (text) => `${text}.matches("${pattern.source}")`, holds: (text) => pattern.test(text) },
  });
}

const celSameAsOld =
  'size(self.runtimePatches) == size(oldSelf.runtimePatches) && self.runtimePatches.all(p, oldSelf.runtimePatches.exists(o, ' +
  'o.manager == p.manager && (has(p.trainingRuntimeSpec) && has(o.trainingRuntimeSpec) ? ' +
  'p.trainingRuntimeSpec == o.trainingRuntimeSpec : has(p.trainingRuntimeSpec) == has(o.trainingRuntimeSpec))))';
const celHasPatches = (spec: string) => `(has(${spec}.runtimePatches) && size(${spec}.runtimePatches) > 0)`;

const patchesChangeOnlyIfSuspended = rule<TrainJobSpec>({
  at: ['spec'],
  field: '.runtimePatches',
  type: 'Invalid',
  message: 'can change only while the job is suspended: set spec.suspend to true first',
  onUpdate: {
    cel:
      `self.suspend || oldSelf.suspend || (${celHasPatches('self')} && ${celHasPatches('oldSelf')} ? ` +
      `${celSameAsOld} : ${celHasPatches('self')} == ${celHasPatches('oldSelf')})`,
    holds: (spec, old) =>
      Boolean(spec.suspend || old.suspend) || areSamePatches(spec.runtimePatches, old.runtimePatches),
  },
});

export const jobRules: readonly Rule[] = [
  dnsLabel(),
  atLeastOne(['spec', 'trainer', 'numNodes']),
  atLeastOne(['spec', 'trainer', 'numProcPerNode']),
  ...['dataset', 'model'].map((name) =>
    matching(
      ['spec', 'initializer', name, 'storageUri'],
      URI,
      'must be empty or a URI with a scheme, such as hf://owner/name',
    ),
  ),
  matching(
    ['spec', 'runtimePatches', '*', 'manager'],
    DOMAIN_PREFIXED_PATH,
    'must be a domain and a path, such as example.com/team',
  ),
  patchesChangeOnlyIfSuspended,
  ...immutabilityRules,
];
