import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { eventually } from '../eventually.ts';
import { acquireLock, callClusterOwner } from './client.ts';

let owner: ChildProcess;

beforeAll(async () => {
  const program = fileURLToPath(new URL('owner.fixture.ts', import.meta.url));
  owner = fork(program, { execArgv: ['--import=tsx'] });
  [process.env.MUSTER_CLUSTER_OWNER] = await once(owner, 'message');
});
afterAll(async () => {
  owner.disconnect();
  await once(owner, 'exit');
});

const waitForLockCount = (count: number) =>
  eventually(`${count} locks`, async () => expect(await callClusterOwner('lockCount')).toBe(count));

test('a call keeps a Buffer, and leaves out an optional argument that is undefined', async () => {
  expect(await callClusterOwner('types', 'a', Buffer.from('b'), undefined)).toEqual(['String', 'Buffer']);
});

test("a call that fails rejects with its name and the owner's error", async () => {
  await expect(callClusterOwner('explode')).rejects.toThrow('explode failed: Error: No such call');
});

test('a lock has one holder at a time, and locks of other names are independent', async () => {
  const unlockFirst = await acquireLock('a');
  let isGranted = false;
  const second = acquireLock('a').finally(() => (isGranted = true));
  const unlockOther = await acquireLock('b');
  await waitForLockCount(3);
  expect(isGranted).toBe(false);

  unlockFirst();
  for (const unlock of [await second, unlockOther]) unlock();
  await waitForLockCount(0);
});
