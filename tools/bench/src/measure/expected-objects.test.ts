import { expect, test } from '@jest/globals';
import { ExpectedObjects } from './expected-objects.ts';

const create = () => new ExpectedObjects({ pods: ['a', 'b'], services: ['a'] });

test('an object counts once, and only for its own resource', () => {
  const objects = create();
  objects.record('ADDED', 'pods', 'a');
  objects.record('MODIFIED', 'pods', 'a');
  expect([...objects.missing]).toEqual(['pods/b', 'services/a']);
});

test('a surplus object or a deletion is refused', () => {
  expect(() => create().record('ADDED', 'services', 'b')).toThrow(
    'services/b was created, but is not expected',
  );
  expect(() => create().record('DELETED', 'pods', 'a')).toThrow('pods/a was deleted');
});

test('a replacement counts only when it is new, and may not itself be deleted', () => {
  const objects = new ExpectedObjects({ pods: ['a'], services: [] }, { areReplacements: true });
  objects.record('MODIFIED', 'pods', 'a');
  objects.record('DELETED', 'pods', 'a');
  expect([...objects.missing]).toEqual(['pods/a']);
  objects.record('ADDED', 'pods', 'a');
  expect(objects.missing.size).toBe(0);
  expect(() => objects.record('DELETED', 'pods', 'a')).toThrow('pods/a was deleted');
});
