import { expect, test } from '@jest/globals';
import { waitForExpiry } from './leases.ts';

const contenders = [{ lease: { namespace: 'kubeflow', name: 'mpi-operator' } }];
const clientOf = (spec) => ({ get: async () => ({ spec: spec() }) });

test('a Lease that is renewed does not expire, however old its time looks, and the wait names its holder', async () => {
  let year = 1970;
  const client = clientOf(() => ({
    holderIdentity: 'h',
    renewTime: `${year++}`,
    leaseDurationSeconds: 0.001,
  }));
  const stop = new AbortController();
  const onWait = (what) => year > 1980 && stop.abort(new Error(what));
  await expect(
    waitForExpiry({ client, pollMs: 2, onWait, signal: stop.signal }, contenders),
  ).rejects.toThrow();
  expect(stop.signal.reason.message).toBe('the Lease kubeflow/mpi-operator to expire; h still renews it');
});

test('a Lease that nobody holds is not waited for', async () => {
  const client = clientOf(() => ({ holderIdentity: '', leaseDurationSeconds: 15 }));
  await expect(waitForExpiry({ client, timeoutMs: 0 }, contenders)).resolves.toBeUndefined();
});
