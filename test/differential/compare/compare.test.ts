import { expect, test } from '@jest/globals';
import { type Difference, diff } from './diff.fixture.ts';
import { normalize } from './normalize.fixture.ts';
import { RuleSet } from './rules.fixture.ts';

const between = (ours: unknown, theirs: unknown) =>
  diff({ o: ours }, { o: theirs }).map((each) => [each.path, each.ours, each.theirs]);

test('finds the smallest parts that differ', () => {
  expect(between({ a: [{ b: 1, c: null }], d: {} }, { d: {}, a: [{ c: null, b: 1 }] })).toEqual([]);
  expect(between({ a: [{ b: 1 }] }, { a: [{ b: '1' }] })).toEqual([['a[0].b', 1, '1']]);
  expect(between({ a: [1, 2] }, { a: [1] })).toEqual([['a', [1, 2], [1]]]);
  expect(between({ labels: { x: 'y' } }, {})).toEqual([['labels.x', 'y', undefined]]);
  expect(between({ emptyDir: {} }, {})).toEqual([['emptyDir', {}, undefined]]);
  expect(between({ a: null }, {})).toEqual([['a', null, undefined]]);
  expect(between(undefined, { a: 1 })).toEqual([['', undefined, { a: 1 }]]);
});

test('removes generated fields and replaces the names that belong to one side', () => {
  const object = { kind: 'Pod', metadata: { name: 'p', namespace: 'left', uid: '1' }, host: 'p.left.svc' };
  expect(normalize(object, { left: 'NS' })).toEqual({
    metadata: { name: 'p', namespace: 'NS' },
    host: 'p.NS.svc',
  });
});

test('reports differences without a rule, and rules without a difference or a row', () => {
  const rules = new RuleSet<number>([
    { row: 'Readiness', explains: ({ ours }: Difference, wanted: number) => ours === wanted },
    { row: 'Readi', aspect: 'never', explains: () => false },
  ]);
  const differences = diff({ a: 1, b: 2 }, {});
  const explanation = rules.explain(differences, 1);
  expect(explanation.unexplained).toEqual([differences[1]]);
  expect(rules.unused()).toEqual(['Readiness', 'Readi (never)']);
  rules.record(explanation);
  expect(rules.unused()).toEqual(['Readi (never)']);
  expect(rules.undocumented(new URL('../../../docs/differences.md', import.meta.url))).toEqual([
    'Readi (never)',
  ]);
});
