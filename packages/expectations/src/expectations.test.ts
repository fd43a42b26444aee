import { beforeEach, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { Expectations } from './expectations.ts';

let expectations;
beforeEach(() => void (expectations = new Expectations({ expiryMs: 100 })));

const pod = (name, uid = `${name}-uid`) => ({ kind: 'pods', name, uid });
const isMet = (owner = 'job') => expectations.check(owner, 1).met;

test('every write must be seen, creations and deletions alike', () => {
  expectations.expectCreation('job', pod('a'), 0).confirm(0, 'a-uid');
  expectations.expectDeletion('job', pod('b'), 0).confirm(0);
  expect(expectations.check('job', 1)).toEqual({ met: false, pending: 2, expiresAt: 100 });
  expectations.observeChild('job', pod('a'));
  expect(isMet()).toBe(false);
  expect([expectations.observeDeletion('job', pod('b')), isMet(), expectations.size]).toEqual([
    true,
    true,
    0,
  ]);
});

test('an event about another object satisfies nothing', () => {
  expectations.observeChild('job', pod('a'));
  const write = expectations.expectCreation('job', pod('a'), 0);
  expectations.observeChild('job', pod('a', 'predecessor'));
  write.confirm(0, 'a-uid');
  for (const other of [pod('a', 'predecessor'), pod('b'), { ...pod('a'), kind: 'services' }])
    expectations.observeChild('job', other);
  expectations.observeChild('other-job', pod('a'));
  expect([expectations.observeDeletion('job', pod('a')), isMet(), isMet('other-job')]).toEqual([
    false,
    false,
    true,
  ]);
});

test('a refused write is not waited for, and its late answer does not settle the retry', () => {
  const first = expectations.expectCreation('job', pod('a'), 0);
  first.withdraw();
  expect(isMet()).toBe(true);
  expectations.expectCreation('job', pod('a'), 0);
  first.withdraw();
  expect(isMet()).toBe(false);
});

test('expectations expire after the newest write, and are then freed', () => {
  expectations.expectCreation('job', pod('a'), 0);
  expectations.expectCreation('job', pod('b'), 50);
  expect([expectations.check('job', 149).met, expectations.check('job', 150).met, expectations.size]).toEqual(
    [false, true, 0],
  );
});

test('a list settles only what was confirmed before it began', () => {
  expectations.expectCreation('early', pod('a'), 0).confirm(5, 'a-uid');
  expectations.expectCreation('late', pod('b'), 0).confirm(15, 'b-uid');
  expectations.expectCreation('unanswered', pod('c'), 0);
  expect([expectations.observeList('services', 10), expectations.observeList('pods', 10)]).toEqual([
    [],
    ['early'],
  ]);
  expect(['early', 'late', 'unanswered'].map((owner) => isMet(owner))).toEqual([true, false, false]);
});

test('expectations are forgotten with their owner', () => {
  expectations.expectDeletion('job', pod('a'), 0);
  expectations.forget('job');
  expect(expectations.size).toBe(0);
});

test('expectations are met by the last answer or event and no sooner, in any order', () => {
  const steps = ['a', 'b', 'c'].flatMap((name) => [
    [name, 'answer'],
    [name, 'event'],
  ]);
  const anyOrder = fc.property(fc.shuffledSubarray(steps, { minLength: steps.length }), (order) => {
    const writes = Object.fromEntries(
      ['a', 'b', 'c'].map((name) => [name, expectations.expectCreation('job', pod(name), 0)]),
    );
    for (const [name, what] of order) {
      expect(isMet()).toBe(false);
      if (what === 'answer') writes[name].confirm(0, `${name}-uid`);
      else expectations.observeChild('job', pod(name));
    }
    expect(isMet()).toBe(true);
  });
  fc.assert(anyOrder, { seed: 1 });
});

test('the deprecated methods satisfy expectations too', () => {
  expectations.expectCreation('created', pod('a'), 0).confirm(0, 'a-uid');
  expectations.expectDeletion('deleted', pod('b'), 0);
  expectations.expectCreation('listed', pod('c'), 0).confirm(0, 'c-uid');
  expectations.sawChild('created', pod('a'));
  expect(expectations.sawDeletion('deleted', pod('b'))).toBe(true);
  expect([expectations.sawList('pods', 1), expectations.size]).toEqual([['listed'], 0]);
});
