import { expect, test } from '@jest/globals';
import { mpiNamesOf, plannedMpiWrites } from './mpi-job.ts';

test('the bare client is given exactly the objects that the clock waits for, each owned by the placeholder', () => {
  const { uid, status, children } = plannedMpiWrites(3);
  const expected = Object.entries(mpiNamesOf(3)).flatMap(([plural, names]) =>
    names.map((name) => `${plural}/${name}`),
  );
  expect(children.map(({ resource, object }) => `${resource.plural}/${object.metadata.name}`).sort()).toEqual(
    expected.sort(),
  );
  for (const { object } of children)
    expect(object).toMatchObject({ metadata: { ownerReferences: [{ uid }] } });
  expect(status?.conditions).toMatchObject([{ type: 'Created' }]);
});
