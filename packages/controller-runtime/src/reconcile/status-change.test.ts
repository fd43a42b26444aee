import { expect, test } from '@jest/globals';
import { Pods } from '@muster/kube-client';
import { defineController, ownerSource } from '../index.ts';
import { startRuntime } from '../program/running.fixture.ts';
import { isStatusUnchanged } from './status-change.ts';

test('a planner that always returns its status causes a write only when the stored one differs', async () => {
  const plan = () => ({ status: { value: { phase: 'Running', reason: undefined } } });
  const controller = defineController({ name: 'c', owners: ownerSource(Pods), watches: [], plan });
  const env = await startRuntime([controller], ({ cluster }) => {
    cluster.put(Pods, { metadata: { namespace: 'n', name: 'right' }, status: { phase: 'Running' } });
    cluster.put(Pods, { metadata: { namespace: 'n', name: 'wrong' }, status: { phase: 'Pending' } });
  });
  const writes = () => env.requests.filter((line) => line === 'patch Pod').length;
  const wrong = () => env.cluster.get(Pods, { namespace: 'n', name: 'wrong' });
  await env.clock.advance(60_000);
  expect([writes(), wrong().status]).toEqual([1, { phase: 'Running' }]);

  env.cluster.put(Pods, { ...wrong(), status: { phase: 'Edited' } });
  await env.clock.advance(60_000);
  expect([writes(), wrong().status]).toEqual([2, { phase: 'Running' }]);
});

const sent = { phase: 'Up', pruned: 1 };
const last = { sent, stored: { phase: 'Up' }, resourceVersion: '7' };

test.each([
  ['the CRD pruned a field of it', sent, '8', { phase: 'Up' }, last, true],
  ['trim drops the status, and the owner is as we left it', sent, '7', undefined, last, true],
  ['trim drops the status, and the owner has changed', sent, '8', undefined, last, false],
  ['someone else has changed the stored one', sent, '8', { phase: 'Down' }, last, false],
  [
    'only a pruned field differs from the last write',
    { ...sent, pruned: 2 },
    '7',
    { phase: 'Up' },
    last,
    false,
  ],
  ['this process has written none', sent, '7', { phase: 'Up' }, undefined, false],
])('whether a status counts as unchanged when %s', (_, wanted, resourceVersion, status, last, expected) => {
  expect(isStatusUnchanged(wanted, { metadata: { resourceVersion }, status }, last)).toBe(expected);
});
