import { expect, test } from '@jest/globals';
import { checkTakeover } from './takeover.ts';

const old = (program, namespace) => ({ program, deployment: { metadata: { namespace, name: program } } });
const findingsFor = (...all) =>
  checkTakeover({ old: all, operators: [{ program: 'rss-operator' }], webhooks: [], workloads: [] });

test("a namesake of one of Uniffle's programs is not stopped unasked", () => {
  const uniffle = [old('rss-controller', 'kube-system'), old('rss-webhook', 'kube-system')];
  expect(findingsFor(...uniffle)).toEqual([]);
  expect(findingsFor(...uniffle, old('rss-webhook', 'news'))).toMatchObject([
    { severity: 'risk', subject: 'Deployment kube-system/rss-webhook' },
    { severity: 'risk', subject: 'Deployment news/rss-webhook' },
  ]);
});
