import { expect, it } from '@jest/globals';
import { EventRecorder, ManualClock } from '@muster/controller-runtime';
import { ConfigMaps, connect, Events } from '@muster/kube-client';
import { useCluster } from './clusters/use-cluster.fixture.ts';

const env = useCluster();

function start(kubeconfig = env.cluster.kubeconfig) {
  const requests: string[] = [];
  const warnings: object[] = [];
  const client = connect({ kubeconfig, onRequest: ({ method }) => requests.push(method) });
  env.onClose(() => client.close());
  const warn = (fields: object) => void warnings.push(fields);
  const log = { debug() {}, info() {}, warn, error: warn };
  const clock = new ManualClock();
  return {
    requests,
    warnings,
    recorder: new EventRecorder({ client, component: 'widgets', instance: 'pod-1', clock, log }),
  };
}

const widget = (name: string) => ({
  apiVersion: 'example.com/v1',
  kind: 'Widget',
  namespace: env.namespace,
  name,
  uid: `uid-${name}`,
});
const eventsWith = (reason: string) => env.client.list(Events, { fieldSelector: `reason=${reason}` });

it('shows a burst as one line of kubectl describe', async () => {
  const { metadata } = await env.client.create(ConfigMaps, {
    metadata: { namespace: env.namespace, name: 'shown' },
  });
  const subject = {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    namespace: env.namespace,
    name: 'shown',
    uid: metadata.uid,
  };
  const { recorder, requests } = start();
  for (let n = 0; n < 1000; n++)
    recorder.record(subject, { type: 'Normal', reason: 'Made', message: `Made ${n}` });
  await recorder.flush();
  expect(requests).toEqual(['POST']);
  expect(await env.cluster.kubectl(['describe', 'configmap', 'shown'])).toMatch(
    /Normal +Made .*x1000.* widgets +Made 0 \(and 999 more\)/,
  );
});

it('patches a repeat, and creates it again once it is gone', async () => {
  const { recorder, requests } = start();
  const record = (message: string) => {
    recorder.record(widget('again'), { type: 'Warning', reason: 'Again', message });
    return recorder.flush();
  };
  await record('one');
  await record('two');
  expect(await eventsWith('Again')).toMatchObject([{ message: 'two', count: 2 }]);
  await env.cluster.kubectl(['delete', 'events', '--field-selector=reason=Again']);
  await record('three');
  expect(await eventsWith('Again')).toMatchObject([{ message: 'three', count: 3 }]);
  expect(requests).toEqual(['POST', 'PATCH', 'PATCH', 'POST']);
});

it('needs one request after a restart to find 500 events present', async () => {
  const [before, after] = [start(), start()];
  for (const { recorder } of [before, after]) {
    for (let n = 0; n < 500; n++) {
      recorder.record(widget(`w${n}`), {
        type: 'Warning',
        reason: 'Once',
        message: 'bad',
        unlessPresent: true,
      });
    }
    await recorder.flush();
  }
  expect([before.requests.length, after.requests, (await eventsWith('Once')).length]).toEqual([
    501,
    ['GET'],
    500,
  ]);
});

it('is accepted for odd names, huge messages and subjects outside any namespace', async () => {
  const { recorder, warnings } = start();
  const subjects = [
    widget('x'.repeat(253)),
    widget('system:Odd/..'),
    { ...widget('wide'), namespace: undefined },
  ];
  for (const subject of subjects)
    recorder.record(subject, { type: 'Normal', reason: 'Odd', message: 'é'.repeat(1e6) });
  await recorder.flush();
  expect([warnings, (await eventsWith('Odd')).length]).toEqual([[], 3]);
});

it('warns once when it may not write events', async () => {
  const { recorder, warnings } = start(await env.cluster.kubeconfigFor('nobody'));
  for (const name of 'abcdef')
    recorder.record(widget(name), { type: 'Normal', reason: 'Refused', message: '' });
  await recorder.flush();
  expect(warnings).toMatchObject([{ err: { status: 403 } }]);
});
