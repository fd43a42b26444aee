import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { MAX_KEPT_BYTES, readLogTail } from './log-tail.ts';

const at = (second) => `2030-01-01T00:00:${second}.000000000Z `;
const target = { pod: 'p', uid: 'u', container: 'c', previous: false };

function read(serve, more = {}) {
  const client = {
    async *logs(_, request) {
      yield Buffer.from(await serve(request)).subarray(0, request.limitBytes);
    },
  };
  return readLogTail(client, 'n', { ...target, ...more }, new AbortController().signal);
}

test('the error is found behind a progress bar of many megabytes', async () => {
  // The runtime stores the bar in pieces, each of which the kubelet counts as a line.
  const piece = '\r 50%|#####     |'.repeat(900);
  const { text, error } = await read(
    ({ tailLines }) => `${at(10)}${piece.repeat(tailLines - 1)}\n${at(11)}ValueError: no data\n`,
  );
  expect(text).toBe(`${at(10)} 50%|#####     |\n${at(11)}ValueError: no data\n`);
  expect(error.text).toBe('ValueError: no data');
});

test.each([
  ['has begun a new log', `${at(21)}starting\n`, 'failed'],
  ['has printed nothing yet', '', 'failed'],
  [
    'has only a wrapper that waits',
    `${at(20)}muster: attempt 1 has failed; waiting for the next\n`,
    'failed',
  ],
  ['has no log file yet', 'unable to retrieve container logs for containerd://2', 'failed'],
  [
    'has crashed for the second time',
    ['muster: attempt 1 has failed; waiting for the next', 'muster: attempt 2 starts', 'again']
      .map((line) => `${at(10)}${line}\n`)
      .join(''),
    'again',
  ],
  ['has not been restarted', `${at(20)}not restarted\n`, 'not restarted'],
])('a container whose restart is due, and that %s', async (_, present, wanted) => {
  const serve = ({ previous }) => (previous ? `${at(19)}failed\n` : present);
  expect((await read(serve, { restartsAfter: '2030-01-01T00:00:20Z' })).error.text).toBe(wanted);
});

test('a log that holds several attempts is kept from the start of the last, without the lines of the wrapper', async () => {
  const lines = [
    'muster: attempt 1 starts',
    'ValueError: of the first attempt',
    'muster: attempt 1 has stopped; waiting for the next',
    'muster: attempt 2 starts',
    'step 7',
    'muster: attempt 2 has failed with exit code 137',
  ];
  const { text, error } = await read(() => lines.map((line) => `${at(10)}${line}\n`).join(''));
  expect(text).toBe(`${at(10)}step 7\n`);
  expect(error).toMatchObject({ kind: 'LastLines', text: 'step 7' });
});

test("the kubelet's word that a log is gone is not taken for the log", async () => {
  await expect(read(() => 'unable to retrieve container logs for containerd://1')).rejects.toThrow(
    'no longer has it',
  );
});

test('whatever bytes a log has, what is kept is bounded plain text', async () => {
  const chunk = fc.oneof(fc.uint8Array({ maxLength: 300 }), fc.constantFrom('\n', '\r', '\u001b[2J', at(10)));
  await fc.assert(
    fc.asyncProperty(
      fc.array(chunk, { maxLength: 30 }),
      fc.integer({ min: 1, max: 100 }),
      async (chunks, times) => {
        const bytes = Buffer.concat(chunks.map((each) => Buffer.from(each)));
        const { text } = await read(() => Buffer.concat(Array.from({ length: times }, () => bytes)));
        expect(Buffer.byteLength(text)).toBeLessThanOrEqual(MAX_KEPT_BYTES);
        expect(text).not.toMatch(/[^\P{Cc}\t\n]|\p{Cs}/u);
      },
    ),
    { seed: 1, numRuns: 100 },
  );
});
