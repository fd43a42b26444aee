import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { run } from '@muster/local-cluster';
import {
  asUser,
  Container,
  describeWrapper,
  IDLE,
  IS_EMULATED,
  NOBODY,
  Pod,
  wrapperAt,
} from './container.fixture.ts';

describeWrapper('the command line', () => {
  test('install replaces a copy that is running, as any user, and keeps the state', async () => {
    const [image, pod] = [new Pod(), new Pod({ attempt: 1 })];
    rmSync(pod.program);
    const install = (user: number) =>
      run([
        ...asUser(user),
        'sh',
        '-c',
        'umask 077; exec "$@"',
        'sh',
        ...wrapperAt(image.program, 'install', pod.path('wrapper')),
      ]);
    await install(65532);
    const first = pod.start(IDLE, { through: asUser(NOBODY) });
    await first.reaches('Starts 1');
    await install(1234);
    first.signal('SIGKILL');
    await first.exited;

    expect(readdirSync(pod.path('wrapper'))).toEqual(['restart-wrapper', 'used-attempt']);
    expect(readFileSync(pod.program).equals(readFileSync(image.program))).toBe(true);
    await pod.start(IDLE, { through: asUser(NOBODY) }).reaches('Failed 1');
  });

  (IS_EMULATED ? test.skip : test)('the program needs no other file, not even a C library', async () => {
    expect(await run(['chroot', new Pod().path('wrapper'), '/restart-wrapper', '--help'])).toContain(
      'Usage:',
    );
  });

  test('it refuses to run unless it is PID 1', async () => {
    const pod = new Pod({ attempt: 1 });
    const container = pod.start('echo ran', { through: ['sh', '-c', '"$@"; exit', 'sh'] });
    expect([await container.exited, container.stdout]).toEqual([2, '']);
    expect(container.stderr).toMatch(/must be PID 1.*shareProcessNamespace/);
  });

  test.each([
    ['', 2, 'Usage:'],
    ['install', 2, 'Usage:'],
    ['install missing', 1, 'cannot install the wrapper in "missing"'],
    ['run --state-dir=wrapper -- true', 2, 'run needs --instruction-file'],
    ['run --instruction-file=a -- true', 2, 'run needs --state-dir'],
    ['run --instruction-file=a --state-dir=wrapper --', 2, 'run needs a command after --'],
    ['run --grace=1 -- true', 2, 'not defined: -grace'],
    [
      'run --instruction-file=a --state-dir=termination-log -- true',
      128,
      'cannot read the last attempt from --state-dir',
    ],
  ])('`%s` exits with %d and says: %s', async (args, code, words) => {
    const pod = new Pod();
    const container = new Container(pod, wrapperAt(pod.program, ...args.split(' ').filter(Boolean)));
    expect([await container.exited, container.stderr]).toEqual([code, expect.stringContaining(words)]);
  });
});
