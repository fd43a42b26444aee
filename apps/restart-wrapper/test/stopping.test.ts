import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from '@jest/globals';
import { CHECKPOINT_SIGNALS } from '@muster/crd-schema';
import { eventually } from '@muster/local-cluster';
import { asUser, type Container, describeWrapper, IDLE, NOBODY, Pod, until } from './container.fixture.ts';

const STOP = { attempt: 1, stop: true, graceSeconds: 3600 } as const;
const CHECKPOINT = { checkpointSignal: 'SIGUSR1' } as const;

/** A script that prints each of these signals' names when it gets one, and exits with `code` once `end` exists. */
const reporting = (signals: readonly string[], code = 0) =>
  `for name in ${signals.join(' ')}; do trap "echo $name" $name; done; echo ready; ${until('end')}; exit ${code}`;

const has = (container: Container, name: string) =>
  eventually(`${name} to run`, () => expect(container.processes).toContain(name));

describeWrapper('stopping', () => {
  test('the command has the grace to exit, and its exit code is ignored', async () => {
    const pod = new Pod({ attempt: 1 });
    const container = pod.start(reporting(['TERM'], 7));
    await container.prints('ready');
    // This many seconds overflow a count of nanoseconds.
    await container.instructAndSettle({ ...STOP, graceSeconds: Number.MAX_SAFE_INTEGER });
    await container.prints('TERM');
    await container.instructAndSettle(STOP);
    expect(container.events).toEqual(['Starts 1', 'Stopping 1']);
    pod.open('end');
    await container.reaches('Stopped 1');
    expect(container.stdout).toBe('ready\nTERM\n');
  });

  test('after the grace every process is killed: the command, daemons, suspended ones, and those from exec', async () => {
    const pod = new Pod({ attempt: 1 });
    const container = pod.start(
      `trap '' TERM; (setsid sleep 3600 &); sleep 3600 & kill -STOP $!; echo ready; while :; do sleep 0.01 & sleep 0.005; done`,
    );
    await container.prints('ready');
    container.exec('tail', '-f', '/dev/null');
    await has(container, 'tail');
    await container.instructAndSettle(STOP);
    pod.instruct({ ...STOP, graceSeconds: 0 });
    await container.reaches('Stopped 1');
    expect(container.processes).toEqual([]);
  });

  test.each([
    ['Stopped 1', (pod: Pod) => pod.instruct(STOP)],
    ['Failed 1', (pod: Pod) => pod.open('end')],
  ])('the line for %s waits for a process that is slow to go', async (event, end) => {
    const pod = new Pod({ attempt: 1 });
    const container = pod.start(`echo ready; ${until('end')}; exit 1`);
    await container.prints('ready');
    // A killed process stays in the namespace until its parent reaps it.
    const parent = container.exec('tail', '-f', '/dev/null');
    await has(container, 'tail');
    parent.kill('SIGSTOP');
    end(pod);
    await eventually('the rest to end', () => expect(container.processes).toEqual(['tail']));
    await sleep(100);
    expect(container.events).not.toContain(event);
    parent.kill('SIGCONT');
    await container.reaches(event);
  });

  test('a stop that arrives while the wrapper clears up after a crash keeps the container', async () => {
    const pod = new Pod({ attempt: 1 });
    const container = pod.start(`echo ready; ${until('end')}; exit 1`);
    await container.prints('ready');
    const parent = container.exec('tail', '-f', '/dev/null');
    await has(container, 'tail');
    parent.kill('SIGSTOP');
    pod.open('end');
    await eventually('the command to end', () => expect(container.processes).toEqual(['tail']));
    pod.instruct(STOP);
    parent.kill('SIGCONT');
    await container.reaches('Stopped 1');
  });

  test("the container exits to end another user's process, and only the next one says that none is left", async () => {
    const pod = new Pod({ attempt: 1 });
    const first = pod.start(IDLE, { through: asUser(NOBODY) });
    await first.reaches('Starts 1');
    first.exec('tail', '-f', '/dev/null');
    await has(first, 'tail');
    pod.instruct(STOP);
    expect(await first.exited).toBe(143);
    expect(first.events).toEqual(['Starts 1', 'Stopping 1']);
    expect(first.stderr).toMatch(/process \d+ belongs to another user/);
    await pod.start(IDLE, { through: asUser(NOBODY) }).reaches('Failed 1');
  });

  test('signals reach the command, and its exit code after SIGTERM passes through', async () => {
    const names = ['HUP', 'INT', 'QUIT', 'ABRT', 'USR1', 'USR2', 'ALRM', 'WINCH', 'CONT', 'TERM'] as const;
    const pod = new Pod({ attempt: 1 });
    const container = pod.start(reporting(names, 9));
    await container.prints('ready');
    for (const name of names) {
      container.signal(`SIG${name}`);
      await container.prints(name);
    }
    pod.open('end');
    expect([await container.exited, container.stdout]).toEqual([9, `ready\n${names.join('\n')}\n`]);
  });

  test('at the barrier, only SIGTERM ends the container', async () => {
    const container = new Pod(STOP).start(IDLE);
    await container.reaches('Stopped 1');
    for (const name of ['SIGUSR1', 'SIGHUP', 'SIGINT', 'SIGQUIT'] as const) container.signal(name);
    await container.instructAndSettle(STOP);
    container.signal('SIGTERM');
    expect(await container.exited).toBe(143);
  });

  test('with SIGTERM during a stop, the container exits and never says that it waits', async () => {
    const pod = new Pod({ attempt: 1 });
    const container = pod.start(reporting(['TERM']));
    await container.prints('ready');
    pod.instruct(STOP);
    await container.prints('TERM');
    container.signal('SIGTERM');
    await container.prints('TERM\nTERM');
    pod.open('end');
    expect([await container.exited, container.events]).toEqual([143, ['Starts 1', 'Stopping 1', 'Failed 1']]);
  });

  test.each(CHECKPOINT_SIGNALS)('a stop sends the checkpoint signal %s', async (checkpointSignal) => {
    const pod = new Pod({ attempt: 1 });
    const container = pod.start(reporting(CHECKPOINT_SIGNALS.map((name) => name.slice(3))));
    await container.prints('ready');
    await container.instructAndSettle({ ...STOP, checkpointSignal });
    pod.open('end');
    await container.reaches('Stopped 1');
    await container.prints(`ready\n${checkpointSignal.slice(3)}\n`);
  });

  test.each([
    ['with the signal', CHECKPOINT],
    ['that follows a crash', {}],
  ])("the kubelet's SIGTERM becomes the checkpoint signal, and a stop %s adds no other", async (_, more) => {
    const pod = new Pod({ attempt: 1 });
    const container = pod.start(reporting(['USR1', 'TERM']));
    await container.prints('ready');
    await container.instructAndSettle({ attempt: 1, ...CHECKPOINT });
    container.signal('SIGTERM');
    await container.prints('USR1');
    await container.instructAndSettle({ ...STOP, ...more });
    pod.open('end');
    expect([await container.exited, container.stdout]).toEqual([143, 'ready\nUSR1\n']);
  });

  test.each(['a stop', 'SIGTERM'])(
    'after %s, a program under a shell gets the checkpoint signal and the time to save',
    async (cause) => {
      const pod = new Pod({ attempt: 1, ...CHECKPOINT });
      pod.write('train', `trap 'echo saving; ${until('end')}; echo saved; exit' USR1; echo ready; ${IDLE}`);
      const container = pod.start('sh train; echo never');
      await container.prints('ready');
      if (cause === 'SIGTERM') container.signal('SIGTERM');
      else pod.instruct({ ...STOP, ...CHECKPOINT });
      await container.prints('saving');
      pod.open('end');
      await container.reaches(cause === 'SIGTERM' ? 'Failed 1' : 'Stopped 1');
      await container.prints('ready\nsaving\nsaved\n');
    },
  );

  test('the checkpoint signal spares a process that does not handle it, which the one that saves may need', async () => {
    const pod = new Pod({ attempt: 1 });
    const container = pod.start(`(trap 'sleep 0.2; echo saved; exit' USR1; echo ready; ${IDLE}) | cat; exit`);
    await container.prints('ready');
    pod.instruct({ ...STOP, ...CHECKPOINT });
    await container.prints('saved');
    await container.reaches('Stopped 1');
  });

  test('a process that outlives the command and goes on after the checkpoint signal is killed after the grace', async () => {
    const pod = new Pod({ attempt: 1 });
    const container = pod.start(`(trap : USR1; echo ready; ${IDLE}) & wait`);
    await container.prints('ready');
    pod.instruct({ ...STOP, ...CHECKPOINT, graceSeconds: 1 });
    await container.reaches('Stopped 1');
    expect(container.processes).toEqual([]);
  });

  test('when a crash and a stop come together, the wrapper either exits or waits, and says which', async () => {
    for (let round = 0; round < 20; round++) {
      const pod = new Pod({ attempt: 1 });
      const container = pod.start('echo "ran $MUSTER_ATTEMPT"; sleep 3600 & read -r line; exit 1');
      await container.prints('ran 1');
      container.child.stdin.write('\n');
      if (round % 5 > 0) await sleep(round % 5);
      pod.instruct(STOP);
      await container.prints('attempt 1 has ');
      if (container.events.includes('Stopped 1')) {
        expect(container.processes).toEqual([]);
        pod.instruct({ attempt: 2 });
        await container.prints('ran 2');
      } else expect([await container.exited, container.events]).toEqual([1, ['Starts 1', 'Failed 1']]);
    }
  });
});
