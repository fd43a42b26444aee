import { spawnSync } from 'node:child_process';
import { describe, expect, jest, test } from '@jest/globals';
import type { WrapperInstruction } from '@muster/crd-schema';
import { buildRestartWrapper } from '@muster/local-cluster';
import { type Driver, modelDriver, realDriver, UNSHARE } from './drivers.fixture.ts';

jest.setTimeout(600_000);

/** What is done to the container, and every line that follows from it. A number is the command's own exit. */
type Step = readonly [WrapperInstruction | 'start' | 'SIGTERM' | 'SIGKILL' | number, ...string[]];

const starts = (attempt: number) => [`muster: attempt ${attempt} starts`, `runs ${attempt}`];
const stopping = (attempt: number, grace = 30) =>
  `muster: attempt ${attempt} is stopping; it has ${grace}s to exit`;
const waits = (attempt: number, end: string) => `muster: attempt ${attempt} has ${end}; waiting for the next`;
const fails = (attempt: number, code: number, why = '') => [
  `muster: attempt ${attempt} has failed with exit code ${code}${why}`,
  `exits with ${code}`,
];
const TOLD = ', because its container was told to stop';
const KILLED = 'muster: attempt 1 is stopping; its grace is over, so it is killed';
const stop = (attempt: number) => ({ attempt, stop: true }) as const;
const running = (attempt: number): Step[] => [[{ attempt }], ['start', ...starts(attempt)]];

const CASES: Record<string, Step[]> = {
  'stops an attempt, ignores its exit code, and starts the next': [
    ...running(1),
    [stop(1), stopping(1), 'gets SIGTERM'],
    [0, waits(1, 'stopped')],
    [{ attempt: 2 }, ...starts(2)],
    [0, 'exits with 0'],
    ['start', ...starts(2)],
  ],
  'kills a command that outlasts the grace': [
    ...running(1),
    [{ ...stop(1), graceSeconds: 1 }, stopping(1, 1), 'gets SIGTERM', KILLED, waits(1, 'stopped')],
    ['SIGTERM', 'exits with 143'],
  ],
  'does not run a failed attempt again, nor say that it has stopped': [
    ...running(1),
    [3, ...fails(1, 3)],
    [stop(1)],
    ['start', waits(1, 'failed')],
    [stop(2), waits(2, 'stopped')],
  ],
  'takes a stopped attempt for failed once it has been killed': [
    [stop(1)],
    ['start', waits(1, 'stopped')],
    ['SIGKILL', 'exits with 137'],
    [{ attempt: 1 }],
    ['start', waits(1, 'failed')],
    [{ attempt: 2 }, ...starts(2)],
  ],
  'stops the old attempt first if it never saw the stop': [
    ...running(1),
    [{ attempt: 2 }, stopping(1), 'gets SIGTERM'],
    [1, waits(1, 'stopped'), ...starts(2)],
  ],
  'answers for an attempt that it never saw start': [
    ...running(1),
    [stop(2), stopping(2), 'gets SIGTERM'],
    [1, waits(2, 'stopped')],
  ],
  'ignores a stop for an earlier attempt': [...running(2), [stop(1)], [3, ...fails(2, 3)]],
  'turns SIGTERM into the checkpoint signal, and sends that once': [
    [{ attempt: 1, checkpointSignal: 'SIGUSR1' }],
    ['start', ...starts(1)],
    ['SIGTERM', 'gets SIGUSR1'],
    [{ ...stop(1), checkpointSignal: 'SIGUSR1' }, stopping(1)],
    [0, ...fails(1, 143, TOLD)],
  ],
  'passes on the exit code after SIGTERM': [
    ...running(1),
    ['SIGTERM', 'gets SIGTERM'],
    [3, ...fails(1, 3, TOLD)],
  ],
};

async function play(driver: Driver, steps: readonly Step[]): Promise<void> {
  try {
    for (const [action, ...lines] of steps) {
      if (typeof action === 'object') driver.instruct(action);
      else if (typeof action === 'number') driver.exitCommand(action);
      else if (action === 'start') driver.start();
      else driver.signal(action);
      // The wrapper and the command write independently of each other.
      expect([action, (await driver.take(lines.length)).sort()]).toEqual([action, lines.sort()]);
    }
  } finally {
    driver.close();
  }
}

describe('the model of the wrapper', () => {
  test.each(Object.entries(CASES))('%s', (_, steps) => play(modelDriver(), steps));
});

const canUnshare = spawnSync('unshare', [...UNSHARE, 'true']).status === 0;

(canUnshare ? describe : describe.skip)('the real wrapper', () => {
  test.each(Object.entries(CASES))('%s', async (_, steps) =>
    play(realDriver(await buildRestartWrapper()), steps),
  );
});
