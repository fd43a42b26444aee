import { expect, test } from '@jest/globals';
import { webhookRules } from '@muster/admission-webhook';
import { shuffleRules } from '@muster/rss-controller';
import { frameworks, trainingRules } from '@muster/training-job-controller';
import { render, spelledOut } from './rendered.fixture.ts';

const resourcesIn = (rights: string[]) => [...new Set(rights.map((line) => line.split(' ')[0]))];

test.each(['', 'work'])(
  'with watchNamespace %j each account has what its code declares, and no more',
  async (watchNamespace) => {
    const { rightsOf } = await render({ watchNamespace, trainingOperator: { gangScheduler: 'volcano' } });
    const owners = ['kubeflow', 'uniffle'].map((group) => `muster-webhook-server-${group}.muster-system`);
    const { cluster, served, own } = webhookRules({ secret: 'muster-webhook-certificate', owners });
    expect(rightsOf('muster-training-operator')).toEqual(spelledOut(trainingRules(frameworks)));
    expect(rightsOf('muster-rss-operator')).toEqual(spelledOut(shuffleRules));
    expect(rightsOf('muster-webhook-server')).toEqual(spelledOut([...cluster, ...served, ...own]));
    expect(rightsOf('muster-webhook-server', 'muster-system')).toEqual(spelledOut(own));
    for (const operator of ['muster-training-operator', 'muster-rss-operator'])
      expect(resourcesIn(rightsOf(operator, 'muster-system'))).toEqual(['leases']);
  },
);

test('in one namespace, only what is cluster-scoped is granted everywhere', async () => {
  const { rightsOf } = await render({ watchNamespace: 'work' });
  expect(rightsOf('muster-training-operator', '')).toEqual(['nodes  get *']);
  expect(rightsOf('muster-rss-operator', '')).toEqual([]);
  expect(resourcesIn(rightsOf('muster-webhook-server', ''))).toEqual([
    'clusterroles',
    'mutatingwebhookconfigurations',
    'nodes',
    'runtimeclasses',
    'validatingwebhookconfigurations',
  ]);
});

test("a kind's own Deployment has only that kind's rights", async () => {
  const { rightsOf } = await render({
    trainingOperator: { deploymentPerKind: true, gangScheduler: 'volcano' },
  });
  for (const framework of frameworks) {
    const name = `muster-training-operator-${framework.kind.kind.toLowerCase()}`;
    expect(rightsOf(name)).toEqual(spelledOut(trainingRules([framework])));
  }
});
