import { mkdirSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { eventually } from '@muster/local-cluster';
import { describeWrapper, IDLE, IS_EMULATED, Pod, until, withAndWithout } from './container.fixture.ts';

// qemu rebuilds the environment, and installs signal handlers of its own.
const natively = IS_EMULATED ? test.skip : test;

describeWrapper('the command', () => {
  test('gets its arguments unchanged', async () => {
    const args = [
      '--',
      '--state-dir=x',
      '-',
      '',
      ' a  b ',
      `"'\\`,
      'one\ntwo',
      '$(id) `id` *',
      'é🙂',
      'x'.repeat(100_000),
    ];
    const container = new Pod({ attempt: 1 }).start(['printf', '%s\\0', ...args]);
    await container.exited;
    expect(container.stdout.split('\0')).toEqual([...args, '']);
  });

  natively('gets its variables unchanged and in order, and its attempt', async () => {
    // The name `Z=again` makes a second variable called Z.
    const env = {
      Z: '1',
      'odd.name-1': 'a=b',
      'with space': '',
      é: 'one\ntwo',
      'Z=again': '',
      MUSTER_ATTEMPT: '9',
      GOMAXPROCS: '7',
    };
    const { wrapped, bare } = await withAndWithout(['cat', '/proc/self/environ'], { env });
    expect(bare).toContain('\0Z=again=\0');
    expect(wrapped).toBe(`${bare.replace('MUSTER_ATTEMPT=9\0', '')}MUSTER_ATTEMPT=1\0`);
  });

  natively(
    'has the limits, umask, signal dispositions, directory and descriptors that it would have had',
    async () => {
      const prepare = `umask 027; ulimit -Sn 300; trap '' HUP TTOU; exec "$@"`;
      const report = `grep -E '^(Umask|Sig(Ign|Blk))' /proc/self/status; cat /proc/self/limits; pwd; ls /proc/self/fd`;
      const { wrapped, bare } = await withAndWithout(['sh', '-c', report], {
        through: ['sh', '-c', prepare, 'sh'],
      });
      expect(bare).toMatch(/Umask:\t0027[^]*SigIgn:\t0*200001\n[^]*open files +300 /);
      expect(wrapped).toBe(bare);
    },
  );

  test("reads the container's stdin", async () => {
    const container = new Pod({ attempt: 1 }).start(['cat']);
    container.child.stdin.end('typed');
    expect([await container.exited, container.stdout]).toEqual([0, 'typed']);
  });

  test('is the first executable of its name on the PATH, or a path from the working directory', async () => {
    const pod = new Pod({ attempt: 1 });
    for (const [folder, mode] of [
      ['a', 0o644],
      ['b', 0o755],
      ['c', 0o755],
    ] as const) {
      mkdirSync(pod.path(folder));
      pod.write(`${folder}/-train`, `#!/bin/sh\necho ${folder}`, mode);
    }
    const env = { PATH: [...['a', 'b', 'c'].map((name) => pod.path(name)), '/usr/bin', '/bin'].join(':') };
    for (const [name, found] of [
      ['-train', 'b\n'],
      ['c/-train', 'c\n'],
    ] as const) {
      const container = pod.start([name], { env });
      expect([await container.exited, container.stdout]).toEqual([0, found]);
    }
  });

  test.each([
    ['no-such-program', 'executable file not found in $PATH'],
    ['./plain', 'permission denied'],
    ['./not-a-program', 'exec format error'],
    ['/\nmuster: attempt 1 has stopped', 'no such file or directory'],
  ])('%j cannot be started: %s', async (name, why) => {
    const pod = new Pod({ attempt: 1 });
    pod.write('plain', '', 0o644);
    pod.write('not-a-program', 'echo ran', 0o755);
    const container = pod.start([name]);
    const message = `muster: cannot start ${JSON.stringify(name)}: ${why}`;
    expect([await container.exited, container.events]).toEqual([128, ['Starts 1', 'Failed 1']]);
    expect(container.stderr).toContain(`\n${message}\n`);
    expect(pod.read('termination-log')).toBe(message);
  });

  test('leaves no zombies, while it runs or at the barrier', async () => {
    const pod = new Pod({ attempt: 1 });
    const container = pod.start('for i in 1 2 3 4 5 6 7 8; do (true &); done; echo ready; exec cat');
    await container.prints('ready');
    await eventually(() => expect(container.processes).toEqual(['cat']));
    pod.instruct({ attempt: 1, stop: true });
    await container.reaches('Stopped 1');
    container.exec('sh', '-c', `(${until('end')}; touch ended) &`);
    pod.open('end');
    await eventually(() => pod.read('ended'));
    await eventually(() => expect(container.processes).toEqual([]));
  });

  test.each([false, true])('does not reach the wrapper with `kill 0` (terminal: %s)', async (terminal) => {
    const pod = new Pod({ attempt: 1 });
    const container = pod.start(`trap '' TERM; kill 0; echo ready; ${IDLE}`, { terminal });
    await container.prints('ready');
    // A wrapper that had got SIGTERM would exit here.
    pod.instruct({ attempt: 1, stop: true, graceSeconds: 0 });
    await container.reaches('Stopped 1');
  });

  test('has the terminal itself in each attempt, where Ctrl-Z does nothing and Ctrl-C interrupts it', async () => {
    const pod = new Pod({ attempt: 1 });
    const script = `[ -t 0 -a -t 1 -a -t 2 ] && echo "on a terminal in $MUSTER_ATTEMPT" > /dev/tty; printf unfinished; exec sed -u 's/^/read /'`;
    const container = pod.start(script, { terminal: true });
    await container.prints('unfinished');
    pod.instruct({ attempt: 2 });
    await container.prints('on a terminal in 2');
    container.child.stdin.write('\x1a');
    await container.prints('^Z');
    container.child.stdin.write('typed\n');
    await container.prints('read typed');
    container.child.stdin.write('\x03');
    expect(await container.exited).toBe(130);
    expect(container.events).toEqual(['Starts 1', 'Stopping 1', 'Stopped 1', 'Starts 2', 'Failed 2']);
  });
});
