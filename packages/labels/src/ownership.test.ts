import { expect, test } from '@jest/globals';
import { claim, controllerReference, referenceProblems } from './ownership.ts';

const owner = { apiVersion: 'v1', kind: 'Job', name: 'j', uid: 'u' };
const ours = [controllerReference(owner)];
const labels = { app: 'j' };

test.each([
  ['ours and matching', { labels, ownerReferences: ours }, 'owned'],
  ['ours and relabelled', { ownerReferences: ours }, 'release'],
  ['a matching orphan', { labels }, 'adopt'],
  [
    'an orphan with an owner that is no controller',
    { labels, ownerReferences: [{ ...owner, uid: 'x' }] },
    'adopt',
  ],
  ['an orphan that the caller does not want', { labels, name: 'other' }, undefined],
  ['a terminating orphan', { labels, deletionTimestamp: 'now' }, undefined],
  ['an orphan that does not match', {}, undefined],
  ['controlled by a namesake', { labels, ownerReferences: [{ ...ours[0], uid: 'old' }] }, undefined],
])('an object that is %s', (_, metadata, verdict) => {
  const claims = claim([{ metadata: { name: 'j-0', ...metadata } }], {
    owner,
    selector: labels,
    mayAdopt: (each) => each.metadata.name === 'j-0',
  });
  expect(Object.keys(claims).filter((key) => claims[key].length > 0)).toEqual(verdict ? [verdict] : []);
});

test('every missing field of a reference is named', () => {
  expect(referenceProblems(ours[0])).toEqual([]);
  expect(referenceProblems({ ...owner, uid: '', controller: true })).toEqual([
    'uid must be set',
    'blockOwnerDeletion must be true',
  ]);
});
