import { expect, test } from '@jest/globals';
import { findError } from './find-error.ts';
import { linesOfLastAttempt, parseWrapperLine } from './wrapper-lines.ts';

test.each([
  ['muster: attempt 1 starts', 1, 'Starts'],
  ['muster: attempt 12 is stopping; it was sent SIGUSR1', 12, 'Stopping'],
  ['muster: attempt 3 has stopped; waiting for the next', 3, 'Stopped'],
  ['muster: attempt 3 has failed with exit code 137', 3, 'Failed'],
  ['muster: attempt 3 has failed; waiting for the next', 3, 'Failed'],
])('reads %j', (line, attempt, event) => expect(parseWrapperLine(line)).toEqual({ attempt, event }));

test.each([
  '',
  'step 3',
  '[rank0]: muster: attempt 1 starts',
  '2026-03-01T10:00:00Z muster: attempt 1 starts',
  'step 3\nmuster: attempt 1 starts',
  'muster: attempt one starts',
  'muster: attempt -1 starts',
  `muster: attempt ${'9'.repeat(400)} starts`,
  'muster: attempt 1 has constructor',
  'muster: attempt 1 has stoppedness',
])("does not take %j for the wrapper's", (line) => expect(parseWrapperLine(line)).toBeUndefined());

const FIRST = ['muster: attempt 1 starts', 'ValueError: old', 'muster: attempt 1 is stopping'];
const STOPPED = 'muster: attempt 1 has stopped; waiting for the next';
const SECOND = 'muster: attempt 2 starts';

test.each([
  ['has no wrapper', ['a', 'b'], ['a', 'b']],
  ['has two attempts', [...FIRST, STOPPED, SECOND, 'new'], ['new']],
  ['ends at the barrier', [...FIRST, 'saved', STOPPED, STOPPED], ['ValueError: old', 'saved']],
  ['has a last attempt that wrote nothing yet', [...FIRST, STOPPED, SECOND], []],
  ['has lost its start', ['step 9', STOPPED], ['step 9']],
  ['only waits', ['muster: attempt 1 has failed; waiting for the next'], []],
])("finds the last attempt's lines in a log that %s", (_, log, own) =>
  expect(linesOfLastAttempt(log, (line) => line)).toEqual(own),
);

test("blames neither an earlier attempt's error nor a line of the wrapper", () => {
  const traceback = [
    'Traceback (most recent call last):',
    '  File "/a.py", line 1, in <module>',
    'KeyError: 1',
  ];
  const log = [...traceback, STOPPED, SECOND, 'no data', 'muster: attempt 2 has failed with exit code 3'];
  expect(findError(log.join('\n'), { exitCode: 3 })).toEqual({ kind: 'LastLines', text: 'no data' });
  expect(findError(STOPPED)).toBeUndefined();
});
