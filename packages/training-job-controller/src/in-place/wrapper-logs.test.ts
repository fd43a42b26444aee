import { setMaxListeners } from 'node:events';
import { expect, test } from '@jest/globals';
import { wrapperLogs } from './wrapper-logs.ts';

const STOPPING = 'muster: attempt 2 is stopping\n';
const STOPPED = 'muster: attempt 2 has stopped; waiting for the next\n';

/** Reads the logs that `serve` gives, once for each call, and notes which pods were asked. */
function reader(told, names, serve) {
  const query = {
    namespace: 'n',
    attempt: 2,
    told,
    pods: names.map((name) => ({ name, uid: name, container: 'c' })),
  };
  const asked = [];
  const client = {
    async *logs({ name }) {
      asked.push(name);
      yield Buffer.from(await serve(name));
    },
  };
  const { signal } = new AbortController();
  setMaxListeners(0, signal);
  let previous;
  const read = async () => (previous = await wrapperLogs.read(query, { client, signal, previous }));
  return { read, asked };
}

test.each([
  ['stop', STOPPED, 'Stopped'],
  ['stop', `${STOPPED}a line of stdout that was logged late\n`, 'Stopped'],
  ['stop', 'muster: attempt 2 has failed with exit code 1\n', 'Failed'],
  ['stop', STOPPING, 'Stopping'],
  ['stop', 'muster: attempt 1 has stopped; waiting for the next\n', undefined],
  ['stop', 'muster: attempt 2 starts\n', undefined],
  ['stop', `+ echo ${STOPPED}`, undefined],
  ['start', `${STOPPED}muster: attempt 3 starts\n`, 'Starts'],
  ['start', 'step 1\n', 'Starts'],
  ['start', STOPPED, undefined],
  ['start', '', undefined],
])('after the instruction to %s, the log %j gives %s', async (told, log, event) => {
  expect((await reader(told, ['a'], () => log).read()).get('a').event).toBe(event);
});

test('a log that cannot be read proves nothing, and what an earlier one showed stays', async () => {
  const logs = [() => Promise.reject(new Error('no route to host')), () => STOPPING, () => 'saving\n'];
  const { read } = reader('stop', ['a'], () => logs.shift()());
  expect((await read()).get('a')).toMatchObject({
    event: undefined,
    problem: expect.stringContaining('no route'),
  });
  await read();
  expect((await read()).get('a')).toMatchObject({ event: 'Stopping', problem: undefined });
});

test('a thousand ranks that are slow to stop cost few requests, and none once they have stopped', async () => {
  const names = Array.from({ length: 1000 }, (_, index) => `rank-${index}`);
  let log = STOPPING;
  const { read, asked } = reader('stop', names, () => log);
  const requests = async () => (await read(), asked.splice(0).length);
  expect([await requests(), await requests()]).toEqual([1000, 8]);
  log = STOPPED;
  expect([await requests(), await requests()]).toEqual([1000, 0]);
});
