import { expect, test } from '@jest/globals';
import { checkTakeover } from './takeover.ts';

const old = (program, namespace) => ({ program, deployment: { metadata: { namespace, name: program } } });
const findingsFor = (...all) =>
  checkTakeover({ old: all, operators: [{ program: 'rss-operator' }], webhooks: [], workloads: [] });

test("an unrelated Deployment with the name of one of Uniffle's programs is a risk", () => {
  const uniffle = [old('rss-controller', 'kube-system'), old('rss-webhook', 'kube-system')];
  expect(findingsFor(...uniffle)).toEqual([]);
  expect(findingsFor(...uniffle, old('rss-webhook', 'news'))).toMatchObject([
    { severity: 'risk', subject: 'Deployment kube-system/rss-webhook' },
    { severity: 'risk', subject: 'Deployment news/rss-webhook' },
  ]);
});

test('a record with a newer version is a risk', () => {
  const annotations = { 'muster/record': JSON.stringify({ version: 2, uid: 'u' }) };
  const workloads = [{ group: 'training', title: 'j', object: { metadata: { uid: 'u', annotations } } }];
  expect(checkTakeover({ old: [], operators: [], webhooks: [], workloads })).toEqual([
    { severity: 'risk', subject: 'j', message: expect.stringContaining('has version 2') },
  ]);
});
