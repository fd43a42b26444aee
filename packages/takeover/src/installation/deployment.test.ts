import { expect, test } from '@jest/globals';
import { selectorText, whyNotReady } from './deployment.ts';

test('a selector keeps its expressions', () => {
  const matchExpressions = [
    { key: 'a', operator: 'NotIn', values: ['x', 'y'] },
    { key: 'b', operator: 'Exists' },
    { key: 'c', operator: 'DoesNotExist' },
  ];
  expect(selectorText({ matchLabels: { app: 'z' }, matchExpressions })).toBe('app=z,a notin (x,y),b,!c');
});

test.each([
  [{ conditions: [{ type: 'ReplicaFailure', message: 'quota' }] }, {}, 'quota'],
  [{}, { conditions: [{ type: 'PodScheduled', status: 'False', message: 'no node' }] }, 'no node'],
  [{}, { containerStatuses: [{ state: { waiting: { reason: 'ErrImagePull' } } }] }, 'ErrImagePull'],
  [{}, { containerStatuses: [{ state: { running: {} } }] }, undefined],
])('says why a program does not start (%#)', (status, podStatus, words) => {
  expect(whyNotReady({ status }, [{ status: podStatus }])).toBe(words);
});
