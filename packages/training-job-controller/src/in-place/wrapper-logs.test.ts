import { setMaxListeners } from 'node:events';
import { expect, test } from '@jest/globals';
import { wrapperLogs } from './wrapper-logs.ts';

const STOPPED = 'muster: attempt 2 has stopped; waiting for the next\n';

/** Reads the logs that `serve` gives, once for each call, and notes which pods were asked. */
function reader(names, serve) {
  const query = {
    namespace: 'n',
    attempt: 2,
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
  [STOPPED, 'Stopped'],
  [`${STOPPED}a line of stdout that was logged late\n`, 'Stopped'],
  ['muster: attempt 2 has failed with exit code 1\n', 'Failed'],
  ['muster: attempt 2 is stopping\n', undefined],
  ['muster: attempt 1 has stopped; waiting for the next\nmuster: attempt 2 starts\n', undefined],
  [`+ echo ${STOPPED}`, undefined],
  ['', undefined],
])('the log %j says that attempt 2 is %s', async (log, event) => {
  expect((await reader(['a'], () => log).read()).get('a')).toEqual({ event });
});

test('a log that cannot be read proves nothing, and is tried again', async () => {
  const answers = [() => Promise.reject(new Error('no route to host')), () => STOPPED];
  const { read } = reader(['a'], () => answers.shift()());
  expect((await read()).get('a')).toEqual({ problem: expect.stringContaining('no route to host') });
  expect((await read()).get('a')).toEqual({ event: 'Stopped' });
});

test('a slow rank costs one request for each read, and does not keep the others from being read', async () => {
  const names = Array.from({ length: 1000 }, (_, index) => `rank-${index}`);
  const { read, asked } = reader(names, (name) => (name === 'rank-0' ? '' : STOPPED));
  await read();
  expect(asked).toEqual(['rank-0']);
  expect([...(await read()).values()].filter(({ event }) => event)).toHaveLength(999);
  await read();
  expect(asked).toHaveLength(1002);
});
