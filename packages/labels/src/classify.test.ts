import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { controllerReference } from './ownership.ts';
import { jobSelector, ofReplicaType, replicaLabels } from './replica.ts';
import { classifyByIndex, classifyChildren } from './classify.ts';

const owner = { apiVersion: 'v1', kind: 'Job', name: 'j', uid: 'u' };
const selector = jobSelector('c', 'j');
const child = (name, type, index, more = {}) => ({
  metadata: {
    name,
    labels: replicaLabels(selector, type, index),
    ownerReferences: [controllerReference(owner)],
    ...more,
  },
});
const names = (children) => [...children].map(({ metadata }) => metadata.name);
const workers = { type: 'Worker', replicas: 2 };

test('a type is matched in any case', () => {
  expect(names(ofReplicaType([child('a', 'PS', 0), child('b', 'Worker', 0)], 'PS'))).toEqual(['a']);
});

test.each([2, 2_000_000_000, -1, 'x', '1.0', '', undefined])('the index %j is surplus', (index) => {
  const { byIndex, surplus } = classifyByIndex([child('a', 'Worker', index)], 'j', workers);
  expect([byIndex.size, names(surplus)]).toEqual([0, ['a']]);
});

test("the child with the replica's name keeps the index, else the oldest, in whatever order they come", () => {
  const at = (name, index, year) =>
    child(name, 'Worker', index, { creationTimestamp: `${year}-01-01T00:00:00Z` });
  const children = [
    at('old', 0, 2000),
    at('j-worker-0', 0, 2020),
    at('young', 1, 2020),
    at('senior', 1, 2010),
  ];
  const anyOrder = fc.property(fc.shuffledSubarray(children, { minLength: 4 }), (shuffled) => {
    const { byIndex, duplicates } = classifyByIndex(shuffled, 'j', workers);
    expect([names([byIndex.get(0), byIndex.get(1)]), names(duplicates).sort()]).toEqual([
      ['j-worker-0', 'senior'],
      ['old', 'young'],
    ]);
  });
  fc.assert(anyOrder, { seed: 1 });
});

test('children of a type that is not wanted, or relabelled as another replica, are surplus', () => {
  const found = classifyChildren([child('j-ps-0', 'PS', 0), child('j-worker-0', 'Worker', 1)], {
    owner,
    selector,
    groups: [workers],
  });
  expect([names(found.surplus), found.replicas.get('Worker').size]).toEqual([['j-ps-0', 'j-worker-0'], 0]);
});

test("only an orphan with a wanted replica's name is adopted", () => {
  const orphan = (name, type, index) => child(name, type, index, { ownerReferences: [] });
  const orphans = [
    orphan('j-worker-1', 'Worker', 1),
    orphan('j-worker-2', 'Worker', 2),
    orphan('x', 'Worker', 0),
    orphan('j-launcher', 'Launcher'),
  ];
  const groups = [workers, { type: 'Launcher', replicas: 1, unindexed: true }];
  expect(names(classifyChildren(orphans, { owner, selector, groups }).adopt)).toEqual([
    'j-worker-1',
    'j-launcher',
  ]);
});

test('the cost does not depend on the number of replicas', () => {
  const found = classifyChildren([child('j-worker-7', 'Worker', 7)], {
    owner,
    selector,
    groups: [{ type: 'Worker', replicas: Infinity }],
  });
  expect([...found.replicas.get('Worker').keys()]).toEqual([7]);
});
