import { expect, test } from '@jest/globals';
import { asStored, expectedNamesOf } from './jobs.ts';
import { LARGE_TEMPLATE } from './large-template.ts';
import { plannedWrites } from './writes.ts';

test.each([
  ['a Service for each replica', {}, 600],
  ['one Service', { 'muster/services': 'per-job' }, 301],
])('with %s, the bare client is given every expected object', (_, annotations, total) => {
  const params = { name: 'large', replicas: 300, annotations };
  const { children } = plannedWrites(asStored(params));
  const names = (plural: string) =>
    children.filter(({ resource }) => resource.plural === plural).map(({ object }) => object.metadata.name);
  expect(children).toHaveLength(total);
  expect(new Set(names('pods'))).toEqual(new Set(expectedNamesOf([params]).pods));
  expect(new Set(names('services'))).toEqual(new Set(expectedNamesOf([params]).services));
});

test('the large template is 5 kB', () => {
  expect(JSON.stringify(LARGE_TEMPLATE).length).toBeGreaterThanOrEqual(5000);
  expect(JSON.stringify(LARGE_TEMPLATE).length).toBeLessThan(5500);
});
