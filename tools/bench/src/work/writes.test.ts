import { expect, test } from '@jest/globals';
import { asStored, wantedBy } from './jobs.ts';
import { LARGE_TEMPLATE } from './large-template.ts';
import { plannedWrites } from './writes.ts';

test.each([
  ['a Service for each replica', {}, 600],
  ['one Service', { 'muster/services': 'per-job' }, 301],
])('with %s, the bare client is given every wanted object', (_, annotations, total) => {
  const order = { name: 'large', replicas: 300, annotations };
  const { children } = plannedWrites(asStored(order));
  const names = (plural: string) =>
    children.filter(({ resource }) => resource.plural === plural).map(({ object }) => object.metadata.name);
  expect(children).toHaveLength(total);
  expect(new Set(names('pods'))).toEqual(new Set(wantedBy([order]).pods));
  expect(new Set(names('services'))).toEqual(new Set(wantedBy([order]).services));
});

test('the large template is 5 kB', () => {
  expect(JSON.stringify(LARGE_TEMPLATE).length).toBeGreaterThanOrEqual(5000);
  expect(JSON.stringify(LARGE_TEMPLATE).length).toBeLessThan(5500);
});
