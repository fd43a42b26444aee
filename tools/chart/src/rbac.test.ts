import { expect, test } from '@jest/globals';
import { webhookRules } from '@muster/admission-webhook';
import { shuffleRules } from '@muster/rss-controller';
import { frameworks, trainingRules } from '@muster/training-job-controller';
import { render, flattenRules } from './rendered.fixture.ts';

const resourcesIn = (permissions: string[]) => [...new Set(permissions.map((line) => line.split(' ')[0]))];

test.each(['', 'work'])(
  'with watchNamespace %j each account has what its code declares, and no more',
  async (watchNamespace) => {
    const { permissionsOf } = await render({
      watchNamespace,
      trainingOperator: { gangScheduler: 'volcano' },
    });
    const owners = ['kubeflow', 'uniffle'].map((group) => `muster-webhook-server-${group}.muster-system`);
    const { cluster, served, own } = webhookRules({ secret: 'muster-webhook-certificate', owners });
    expect(permissionsOf('muster-training-operator')).toEqual(flattenRules(trainingRules(frameworks)));
    expect(permissionsOf('muster-rss-operator')).toEqual(flattenRules(shuffleRules));
    expect(permissionsOf('muster-webhook-server')).toEqual(flattenRules([...cluster, ...served, ...own]));
    expect(permissionsOf('muster-webhook-server', 'muster-system')).toEqual(flattenRules(own));
    for (const operator of ['muster-training-operator', 'muster-rss-operator'])
      expect(resourcesIn(permissionsOf(operator, 'muster-system'))).toEqual(['leases']);
  },
);

test('in one namespace, only what is cluster-scoped is granted everywhere', async () => {
  const { permissionsOf } = await render({ watchNamespace: 'work' });
  expect(permissionsOf('muster-training-operator', '')).toEqual([
    ...frameworks
      .map(({ kind }) => `customresourcedefinitions apiextensions.k8s.io watch ${kind.plural}.kubeflow.org`)
      .sort(),
    'namespaces  get *',
    'namespaces  list *',
    'namespaces  watch *',
    'nodes  get *',
    'nodes  list *',
    'nodes  watch *',
  ]);
  expect(permissionsOf('muster-rss-operator', '')).toEqual([]);
  expect(resourcesIn(permissionsOf('muster-webhook-server', ''))).toEqual([
    'clusterroles',
    'mutatingwebhookconfigurations',
    'nodes',
    'runtimeclasses',
    'validatingwebhookconfigurations',
  ]);
});

test("a kind's own Deployment has only that kind's permissions", async () => {
  const { permissionsOf } = await render({
    trainingOperator: { deploymentPerKind: true, gangScheduler: 'volcano' },
  });
  for (const framework of frameworks) {
    const name = `muster-training-operator-${framework.kind.kind.toLowerCase()}`;
    expect(permissionsOf(name)).toEqual(flattenRules(trainingRules([framework])));
  }
});

test.each([
  [false, [], ['--namespace-defaults=false']],
  // Helm drops a key that is null, which leaves the values of a release that did not have it.
  [null, ['namespaces  get *', 'namespaces  list *', 'namespaces  watch *'], []],
])(
  'with namespaceDefaults %j the operator has the permissions %j and the flags %j',
  async (namespaceDefaults, permissions, flags) => {
    const { permissionsOf, argsOf } = await render({ trainingOperator: { namespaceDefaults } });
    const name = 'muster-training-operator';
    expect(permissionsOf(name).filter((line) => line.startsWith('namespaces '))).toEqual(permissions);
    expect(argsOf(name).filter((arg) => arg.includes('namespace-defaults'))).toEqual(flags);
  },
);
