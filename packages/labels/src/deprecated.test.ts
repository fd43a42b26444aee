import { expect, test } from '@jest/globals';
import { arrange, controllerReference, groupByIndex, replicaLabels, slotName, slotOf } from './index.ts';

const owner = { apiVersion: 'v1', kind: 'Job', name: 'j', uid: 'u' };
const workers = { type: 'Worker', replicas: 2 };
const pod = {
  metadata: {
    name: 'j-worker-1',
    labels: replicaLabels({}, 'Worker', 1),
    ownerReferences: [controllerReference(owner)],
  },
};

test('the deprecated functions give their results under the old member names', () => {
  const slots = new Map([[1, pod]]);
  expect(groupByIndex([pod], 'j', workers)).toEqual({ slots, surplus: [], duplicates: [] });
  expect(arrange([pod], { owner, selector: {}, groups: [workers] })).toEqual({
    slots: new Map([['Worker', slots]]),
    owned: [pod],
    surplus: [],
    duplicates: [],
    adopt: [],
    release: [],
  });
  expect([
    slotOf(pod, workers),
    slotName('j', workers, 1),
    slotName('j', { ...workers, unindexed: true }, 0),
  ]).toEqual([1, 'j-worker-1', 'j-worker']);
});
