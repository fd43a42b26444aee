import { expect, test } from '@jest/globals';
import { largeJob } from './large-job.ts';
import { plannedWrites } from './writes.ts';

test('the bare client is given every wanted object, past the cap of one pass', () => {
  const { job, wanted } = largeJob(300);
  const metadata = { namespace: 'bench', name: 'large', uid: 'u', resourceVersion: '1' };
  const writes = plannedWrites({ ...job, metadata });
  const names = (plural: string) =>
    writes.filter(({ resource }) => resource.plural === plural).map(({ object }) => object.metadata.name);
  expect(writes).toHaveLength(600);
  expect(new Set(names('pods'))).toEqual(new Set(wanted.pods));
  expect(new Set(names('services'))).toEqual(new Set(wanted.services));
});
