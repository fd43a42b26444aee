import { randomBytes } from 'node:crypto';
import { expect, test } from '@jest/globals';
import { eventually } from '@muster/local-cluster';
import { type Container, describeWrapper, IDLE, Pod, until } from './container.fixture.ts';

/** Gives the wrapper one pipe for both streams, so that the test sees the order in which it writes to them. */
const ONE_PIPE = { through: ['sh', '-c', 'exec "$@" 2>&1', 'sh'] };

describeWrapper('output', () => {
  test('passes through byte for byte, to the end, though a leftover process holds the pipe', async () => {
    const pod = new Pod({ attempt: 1 });
    const data = Buffer.concat([randomBytes(5_000_000), Buffer.from('no line end')]);
    pod.write('data', data);
    const container = pod.start('sleep 3600 & printf error > /dev/stderr; cat data');
    expect(await container.exited).toBe(0);
    expect(container.bytes.equals(data)).toBe(true);
    expect(container.stderr).toBe('muster: attempt 1 starts\nerror');
  });

  test("an unfinished line on either stream is ended before one of the wrapper's", async () => {
    const container = new Pod({ attempt: 1 }).start(`printf out; printf '\\r 10%%' >&2; exit 1`);
    await container.exited;
    expect(container.stdout).toBe('out\n');
    expect(container.stderr).toBe(
      'muster: attempt 1 starts\n\r 10%\nmuster: attempt 1 has failed with exit code 1\n',
    );
  });

  test.each([
    [0, ''],
    [1, 'muster: attempt 1 has failed with exit code 1\n'],
  ])(
    'output that is still in the pipe when the command exits with %d comes before the end',
    async (code, last) => {
      const pod = new Pod({ attempt: 1 });
      // 1031 is F_SETPIPE_SZ. With room for all of its output, the command can exit while nothing reads the log.
      const container = pod.start(
        `perl -e 'fcntl STDOUT, 1031, 1 << 20 or die'; seq 150000; touch written; exit ${code}`,
        ONE_PIPE,
      );
      container.child.stdout.pause();
      await eventually('the output to be written', () => pod.read('written'));
      await eventually('the command to end', () => expect(container.processes).toEqual([]));
      container.child.stdout.resume();
      await container.exited;
      const numbers = Array.from({ length: 150_000 }, (_, at) => `${at + 1}\n`).join('');
      expect(container.stdout.slice(-last.length - 7)).toBe(`150000\n${last}`);
      expect(container.stdout === `muster: attempt 1 starts\n${numbers}${last}`).toBe(true);
    },
  );

  test('a command that writes without a pause can be stopped, and writes nothing after that', async () => {
    const pod = new Pod({ attempt: 1 });
    const container = pod.start('yes busy | while read -r line; do printf "$line"; done & wait', ONE_PIPE);
    await container.prints('busy');
    pod.instruct({ attempt: 1, stop: true });
    await container.reaches('Stopped 1');
    container.signal('SIGTERM');
    await container.exited;
    expect(container.events).toEqual(['Starts 1', 'Stopping 1', 'Stopped 1']);
    expect(container.stdout.endsWith('\nmuster: attempt 1 has stopped; waiting for the next\n')).toBe(true);
  });

  test('after a burst on stdout, which can reach the log after it, the line that the operator waits for comes again soon', async () => {
    const [quiet, chatty] = [new Pod({ attempt: 1 }), new Pod({ attempt: 1 })];
    const [control, container] = [
      quiet.start(`echo ready; ${IDLE}`),
      chatty.start(`trap 'seq 5000; exit' TERM; echo ready; ${IDLE}`),
    ];
    await Promise.all([control.prints('ready'), container.prints('ready')]);
    quiet.instruct({ attempt: 1, stop: true });
    await control.reaches('Stopped 1');
    chatty.instruct({ attempt: 1, stop: true });
    // The wrapper that stopped first would be the first to repeat its line, if both did that at the same pace.
    const stops = ({ events }: Container) => events.filter((event) => event === 'Stopped 1').length;
    await eventually('two repeats', () => expect(stops(container)).toBeGreaterThan(2));
    expect(stops(control)).toBeLessThan(3);
  });

  test('a progress bar becomes lines once the instruction asks for that, and loses nothing', async () => {
    const pod = new Pod({ attempt: 1 });
    const bar = `i=0; until [ -e end ]; do i=$((i+1)); printf '\\r%s' $i; sleep 0.05; done; printf '\\rdone'; ${IDLE}`;
    const container = pod.start(bar);
    await container.prints('\r3');
    expect(container.stdout).not.toContain('\n');
    pod.instruct({ attempt: 1, endLinesAfterSeconds: 1 });
    await container.prints('\n');
    pod.open('end');
    await container.prints('done\n');
    const steps = container.stdout.replaceAll('\n', '').split('\r').slice(1, -1);
    expect(steps).toEqual(steps.map((_, at) => String(at + 1)));
  });

  test('the command goes on when nobody reads the log any more', async () => {
    const pod = new Pod({ attempt: 1 });
    const container = pod.start(`echo ready; ${until('end')}; seq 100000 && exit 5`);
    await container.prints('ready');
    container.child.stdout.destroy();
    pod.open('end');
    expect(await container.exited).toBe(5);
  });

  test('an attempt that made its output non-blocking does not leave it so for the next', async () => {
    const pod = new Pod({ attempt: 1 });
    const flags = 'grep flags /proc/self/fdinfo/1';
    const container = pod.start(
      `${flags}; dd oflag=nonblock count=0 status=none; ${flags}; echo "ran $MUSTER_ATTEMPT"; ${IDLE}`,
    );
    await container.prints('ran 1');
    pod.instruct({ attempt: 2 });
    await container.prints('ran 2');
    const [first, changed, , second] = container.stdout.split('\n');
    expect(changed).not.toBe(first);
    expect(second).toBe(first);
  });
});
