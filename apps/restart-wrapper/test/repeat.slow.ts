import { expect, test } from '@jest/globals';
import { eventually } from '@muster/local-cluster';
import { describeWrapper, IDLE, Pod } from './container.fixture.ts';

describeWrapper('at the barrier', () => {
  test('the last line is repeated, for a log that has been rotated', async () => {
    const crashed = new Pod({ attempt: 1 });
    await crashed.start('exit 1').exited;
    crashed.instruct({ attempt: 1, stop: true });
    const containers = [crashed.start(IDLE), new Pod({ attempt: 1, stop: true }).start(IDLE)];
    await eventually('both lines to come again', () =>
      expect(containers.map(({ events }) => events.slice(0, 2))).toEqual([
        ['Failed 1', 'Failed 1'],
        ['Stopped 1', 'Stopped 1'],
      ]),
    );
  });
});
