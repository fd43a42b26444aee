import { expect, it } from '@jest/globals';
import { canonicalize } from './canonicalize.ts';

const meaning = (spec: object) => JSON.stringify(canonicalize('PodTemplateSpec', { spec }));
const container = (fields: object) => ({ containers: [{ name: 'a', image: 'a:1', ...fields }] });
const near = (term: object) => ({
  affinity: { podAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } },
});

it.each([
  ['key order', { nodeSelector: { a: '1', b: '2' } }, { nodeSelector: { b: '2', a: '1' } }],
  ['empty values', { securityContext: {}, volumes: [], hostNetwork: false, hostname: '' }, {}],
  [
    'quantities',
    container({ resources: { limits: { cpu: 1, memory: '1.5Gi' } } }),
    container({ resources: { limits: { cpu: '1000m', memory: '1536Mi' } } }),
  ],
  ['the pull policy of a tag', container({ imagePullPolicy: 'IfNotPresent' }), container({})],
  [
    'the pull policy of no tag',
    container({ image: 'host:5000/a', imagePullPolicy: 'Always' }),
    container({ image: 'host:5000/a' }),
  ],
  [
    'probe defaults',
    container({ livenessProbe: { httpGet: { port: 1, scheme: 'HTTP' }, periodSeconds: 10 } }),
    container({ livenessProbe: { httpGet: { port: 1 } } }),
  ],
  [
    'host ports on the host network',
    { hostNetwork: true, ...container({ ports: [{ containerPort: 1, hostPort: 1 }] }) },
    { hostNetwork: true, ...container({ ports: [{ containerPort: 1 }] }) },
  ],
])('ignores differences in %s', (_, one, other) => {
  expect(meaning(one)).toBe(meaning(other));
});

it.each([
  ['root and no user', { securityContext: { runAsUser: 0 } }, {}],
  ['no token and the default', { automountServiceAccountToken: false }, {}],
  [
    'variables that look like quantities',
    container({ env: [{ name: 'X', value: '1G' }] }),
    container({ env: [{ name: 'X', value: '1000M' }] }),
  ],
  ['an empty label and none', { nodeSelector: { a: '' } }, {}],
  ['an empty selector and none', near({ namespaceSelector: {} }), near({})],
  ['orders of arguments', container({ args: ['a', 'b'] }), container({ args: ['b', 'a'] })],
  ['a pull policy that is not the default', container({ imagePullPolicy: 'Always' }), container({})],
])('tells apart %s', (_, one, other) => {
  expect(meaning(one)).not.toBe(meaning(other));
});
