import { expect, test } from '@jest/globals';
import { bundleWith } from './file-source.ts';
import { issue } from './issue.ts';
import { decideRenewal, OVERLAP_MS, withEarlierCAs } from './renewal.ts';

const HOST = 'rss-webhook.kube-system.svc';
const day = (count: number) => Date.UTC(2026, 0, 1 + count);
const lasting = (days: number) => issue({ hosts: [HOST, '::1'], notBefore: day(0), notAfter: day(days) });
const [a, b, c, brief] = await Promise.all([lasting(90), lasting(90), lasting(90), lasting(1)]);
const contents = { ...a, bundle: a.ca, issuedAt: undefined };

test('a valid certificate is kept for two thirds of its life', () => {
  expect(decideRenewal(contents, HOST, day(59))).toEqual({ kind: 'keep' });
  expect(decideRenewal(contents, '::1', day(59))).toEqual({ kind: 'keep' });
  expect(decideRenewal(contents, HOST, day(61))).toMatchObject({ kind: 'issue', hosts: [HOST] });
});

test.each([
  ['is empty', { cert: '', key: '', bundle: '' }, 1, 'no certificate'],
  ['is garbled', { cert: a.cert.replace(/\n.{20}/, '\n') }, 1, 'no certificate'],
  ["has another's key", { key: b.key }, 1, 'with its key'],
  ["has another's CA", { bundle: b.ca }, 1, 'no current CA'],
  ['has expired', {}, 91, 'outside its dates'],
  ['has not begun', {}, -1, 'outside its dates'],
])('one that %s is replaced', (_, change, today, why) => {
  expect(decideRenewal({ ...contents, ...change }, HOST, day(today))).toMatchObject({
    why: expect.stringContaining(why),
  });
});

test('one for another name is replaced by one for both, so that two replicas do not keep reissuing', () => {
  expect(decideRenewal(contents, 'new.svc', day(1))).toMatchObject({
    kind: 'issue',
    hosts: ['new.svc', HOST, '0:0:0:0:0:0:0:1'],
  });
});

test('earlier CAs are trusted until they expire or the overlap is over', () => {
  const bundle = withEarlierCAs(a.ca, [b.ca + brief.ca, b.ca, 'junk'], day(2));
  expect(bundle).toBe(a.ca + b.ca);
  const renewed = { ...a, bundle, issuedAt: day(2) };
  expect(decideRenewal(renewed, HOST, day(2) + OVERLAP_MS)).toEqual({ kind: 'keep' });
  expect(decideRenewal(renewed, HOST, day(3))).toEqual({ kind: 'prune', bundle: a.ca });
});

test('a CA from a file joins its predecessor, and a replica that lags does not take it out', () => {
  expect(bundleWith(b.ca, [a.ca])).toBe(b.ca + a.ca);
  expect(bundleWith(a.ca, [b.ca + a.ca])).toBe(b.ca + a.ca);
  expect(bundleWith(c.ca, [b.ca + a.ca])).toBe(c.ca + b.ca);
});
