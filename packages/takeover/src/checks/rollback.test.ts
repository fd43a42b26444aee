import { expect, test } from '@jest/globals';
import { deploymentOf } from '../installation/deployments.fixture.ts';
import { checkRollback } from './rollback.ts';

const go = (args = []) => [
  { program: 'training-operator', deployment: deploymentOf({ container: { args } }) },
];
const recorded = (fields) => ({
  'muster/record': JSON.stringify({ version: 1, uid: 'u', revision: 1, ...fields }),
});

function check({ kind = 'TFJob', annotations = {}, status = {}, pods = [], old = go() }) {
  const object = { metadata: { namespace: 'team', name: 'j', uid: 'u', annotations }, status };
  const findings = checkRollback({ group: 'training', resource: { kind }, object, title: 'j' }, pods, old);
  return findings.map(({ severity, message }) => `${severity}: ${message}`);
}

const worker = (phase, annotations = {}) => ({
  metadata: {
    annotations,
    labels: { 'training.kubeflow.org/replica-type': 'worker', 'training.kubeflow.org/replica-index': '0' },
  },
  status: { phase },
});

const WRAPPED = { 'muster/wrapper-instruction': '{"attempt":1}' };

test.each([
  [{}],
  [{ annotations: recorded({ succeeded: { Worker: '0' } }), pods: [worker('Succeeded')] }],
  [{ pods: [worker('Failed', WRAPPED)] }],
  [{ kind: 'MXJob', status: { conditions: [{ type: 'Succeeded', status: 'True' }] } }],
])('finds nothing in %j', (job) => expect(check(job)).toEqual([]));

test.each([
  [{ kind: 'MXJob' }, 'risk: it would have no operator under training-operator 1.9'],
  [{ old: go(['--namespace=other']) }, 'risk: it would have no operator'],
  [{ annotations: recorded({ version: 2 }) }, 'risk: its muster/record has version 2'],
  [{ annotations: recorded({ restarting: true }) }, 'risk: Muster is restarting its pods'],
  [
    { annotations: recorded({ succeeded: { Worker: '0' } }) },
    "risk: only Muster's record says that worker-0",
  ],
  [{ pods: [worker('Running', { 'muster/services': 'per-job' })] }, 'risk: its pods find each other'],
  [{ pods: [worker('Running', WRAPPED)] }, 'risk: its pods restart in place'],
  [
    { pods: [worker('Pending', WRAPPED)] },
    "'kubectl annotate -n team tfjob/j --overwrite muster/restart-strategy=recreate' and 'kubectl muster restart -n team tfjob/j'",
  ],
  [
    { annotations: { 'muster/restart-scope': 'job' } },
    'warning: the Go operator ignores muster/restart-scope',
  ],
  [
    { annotations: recorded({ defaults: { namespace: { 'muster/active-deadline': '48h' } } }) },
    'warning: the Go operator ignores muster/active-deadline',
  ],
])('reports a risk or a warning (%#)', (job, words) =>
  expect(check(job)).toEqual([expect.stringContaining(words)]),
);

test.each([
  [{}, [expect.stringContaining('restart all its coordinators at once')]],
  [{ sync: false }, []],
])("the coordinators' pod patch is a risk where the Go operator would undo it (%j)", (coordinator, risks) => {
  const object = {
    metadata: { name: 's', uid: 'u', annotations: { 'muster/coordinator-pod-patch': '{}' } },
    spec: { coordinator, shuffleServer: {} },
  };
  const old = [{ program: 'rss-controller' }, { program: 'rss-webhook' }];
  const findings = checkRollback({ group: 'shuffle', object, title: 's' }, [], old);
  expect(findings.filter(({ severity }) => severity === 'risk').map(({ message }) => message)).toEqual(risks);
});
