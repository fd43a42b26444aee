import { expect, test } from '@jest/globals';
import { ignoredAnnotations } from './ignored-annotations.ts';

const facts = (annotations, state) => ({
  job: { metadata: { annotations } },
  condition: (type) => type === state,
});

test('a bad annotation on a job that goes on is named, with the accepted values', () => {
  const annotations = { 'muster/restart-strategy': 'inplace', 'muster/restart-grace': '2m' };
  expect(ignoredAnnotations(facts(annotations, 'Running'))).toEqual([
    expect.stringMatching(/is ignored.*muster\/restart-strategy.*must be recreate or in-place/),
  ]);
  expect(ignoredAnnotations(facts(annotations, 'Failed'))).toEqual([]);
});
