import { expect, test } from '@jest/globals';
import { formatOneOf, formatSelector, matches, sameLabels } from './selector.ts';

test('a selector is printed in key order', () => {
  expect(formatSelector({ 'b.io/x': '1', a: '' })).toBe('a=,b.io/x=1');
  expect(formatOneOf('a', ['x', 'y'])).toBe('a in (x,y)');
});

test.each(['x,b=c', 'x)', 'a b', '-x', 'x\n', 'x'.repeat(64)])(
  'the value %j is refused rather than read as syntax',
  (value) => {
    expect(() => formatSelector({ a: value })).toThrow('is not a label value');
    expect(() => formatOneOf('a', [value])).toThrow('is not a label value');
  },
);

test.each(['', '!a', 'a/b/c', '/a', 'A.io/b'])('the key %j is refused', (key) => {
  expect(() => formatSelector({ [key]: 'x' })).toThrow('is not a label key');
});

test('a choice among no values is refused', () => {
  expect(() => formatOneOf('a', [])).toThrow('at least one value');
});

test('matching allows further labels, and sameness does not', () => {
  const [some, more] = [{ a: '1' }, { a: '1', b: '2' }];
  expect([matches(more, some), matches(some, more), matches(undefined, some)]).toEqual([true, false, false]);
  expect([sameLabels(more, some), sameLabels(some, { ...some }), sameLabels(undefined, {})]).toEqual([
    false,
    true,
    true,
  ]);
});
