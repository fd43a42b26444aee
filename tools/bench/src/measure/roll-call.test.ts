import { expect, test } from '@jest/globals';
import { RollCall } from './roll-call.ts';

const roll = () => new RollCall({ pods: ['a', 'b'], services: ['a'] });

test('an object counts once, and only for its own resource', () => {
  const call = roll();
  call.see('ADDED', 'pods', 'a');
  call.see('MODIFIED', 'pods', 'a');
  expect([...call.missing]).toEqual(['pods/b', 'services/a']);
});

test('a surplus object or a deletion is refused', () => {
  expect(() => roll().see('ADDED', 'services', 'b')).toThrow('services/b was made, but is not wanted');
  expect(() => roll().see('DELETED', 'pods', 'a')).toThrow('pods/a was deleted');
});

test('a replacement counts only when it is new, and may not itself be deleted', () => {
  const call = new RollCall({ pods: ['a'], services: [] }, { areReplacements: true });
  call.see('MODIFIED', 'pods', 'a');
  call.see('DELETED', 'pods', 'a');
  expect([...call.missing]).toEqual(['pods/a']);
  call.see('ADDED', 'pods', 'a');
  expect(call.missing.size).toBe(0);
  expect(() => call.see('DELETED', 'pods', 'a')).toThrow('pods/a was deleted');
});
