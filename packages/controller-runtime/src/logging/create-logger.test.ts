import { expect, it } from '@jest/globals';
import { ApiError } from '@muster/kube-client';
import { ManualClock } from '../manual-clock.ts';
import { createLogger } from './create-logger.ts';
import type { LogOptions } from './log-flags.ts';

function logger(options: LogOptions = {}) {
  const lines: string[] = [];
  const clock = new ManualClock(Date.UTC(2025, 0, 1, 0, 0, 10, 250));
  return { lines, log: createLogger(options, { write: (line) => lines.push(line) }, clock) };
}

it("writes one JSON line with zap's field names", () => {
  const { lines, log } = logger();
  log.info({ name: 'w' }, '100%s done');
  expect(lines).toEqual(['{"level":"info","ts":"2025-01-01T00:00:10Z","name":"w","msg":"100%s done"}\n']);
});

it.each<[LogOptions, number]>([
  [{}, 3],
  [{ 'zap-devel': true }, 4],
  [{ 'zap-devel': true, 'zap-log-level': 'error' }, 1],
  [{ 'zap-log-level': 'panic' }, 0],
])('with %j writes the top %d levels', (options, count) => {
  const { lines, log } = logger(options);
  for (const write of [log.debug, log.info, log.warn, log.error]) write({}, 'hello');
  expect(lines).toHaveLength(count);
});

it.each([
  ['epoch', '1735689610.25'],
  ['millis', '1735689610250'],
  ['nanos', '1735689610250000000'],
  ['iso8601', '"2025-01-01T00:00:10.250Z"'],
  ['rfc3339nano', '"2025-01-01T00:00:10.25Z"'],
] as const)('writes the time as %s', (encoding, time) => {
  const { lines, log } = logger({ 'zap-time-encoding': encoding });
  log.info({}, 'hello');
  expect(lines[0]).toContain(`"ts":${time},`);
});

const bug = new TypeError('oops');
const refusal = new ApiError(403, 'Forbidden', 'oops');

it.each<[string, LogOptions, 'warn' | 'error', Error, boolean]>([
  ['traces an unexpected error', {}, 'error', bug, true],
  ['does not trace a warning', {}, 'warn', bug, false],
  ['does not trace a refusal', {}, 'error', refusal, false],
  ['traces a refusal when asked', { 'zap-stacktrace-level': 'info' }, 'warn', refusal, true],
  ['traces nothing at panic', { 'zap-stacktrace-level': 'panic' }, 'error', bug, false],
])('%s', (_, options, level, err, traced) => {
  const { lines, log } = logger(options);
  log[level]({ err }, 'failed');
  const line = JSON.parse(lines[0] ?? '');
  expect([line.err, line.stacktrace]).toEqual(['oops', traced ? err.stack : undefined]);
});

it('writes console lines that a hostile name cannot break', () => {
  const { lines, log } = logger({ 'zap-encoder': 'console' });
  log.warn({ name: 'w', count: 2, why: 'a\nb', csi: '\u009b' }, 'one\ntwo\u001b[2J');
  expect(lines).toEqual([
    '2025-01-01T00:00:10Z WARN  one\\ntwo\\u001b[2J name=w count=2 why="a\\nb" csi=\\u009b\n',
  ]);
});

it('survives a circular field', () => {
  const { lines, log } = logger({ 'zap-devel': true });
  const loop: Record<string, unknown> = {};
  loop.self = loop;
  log.info({ loop }, 'hello');
  expect(lines[0]).toContain('[Circular]');
});
