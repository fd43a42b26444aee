import { expect, it } from '@jest/globals';
import { serve } from '../api-server.fixture.ts';
import { jobOf, podOf } from '../objects.fixture.ts';

const pytorchjobs = [jobOf(2, 'Running').object];
const pods = [podOf('master', 0), podOf('worker', 0), podOf('worker', 1)];
const at = (second: string, text: string) => `2026-03-01T10:00:${second}Z ${text}\n`;
const written = () => ({
  'mnist-master-0': at('01.5', 'one') + at('03', '10%\r100%\r'),
  'mnist-worker-0': at('01.25', '\x1b[2Jzero\x07') + '2026-03-01T11:00:02+01:00 two',
  'mnist-worker-1': '',
});

it("merges the main containers' logs by time, as plain text", async () => {
  const server = await serve({ pytorchjobs, pods }, written());
  expect(await server.muster('logs', 'mnist').ended).toEqual({
    out: 'worker-0 | zero\nmaster-0 | one\nworker-0 | two\nmaster-0 | 100%\n',
    err: '',
    code: 0,
  });
  expect(server.logQueries.map((query) => query.get('container'))).toEqual(['pytorch', 'pytorch', 'pytorch']);
});

it('reads only the type and indexes asked for', async () => {
  const server = await serve({ pytorchjobs, pods }, written());
  const flags = ['--type', 'Worker', '--index', '0', '--no-prefix', '--tail', '2'];
  expect((await server.muster('logs', 'mnist', ...flags).ended).out).toBe('zero\ntwo\n');
  expect(server.logQueries.map((query) => query.get('tailLines'))).toEqual(['2']);
});

it('prints the logs that it can read, and fails for the rest', async () => {
  const server = await serve({ pytorchjobs, pods }, { 'mnist-master-0': at('01', 'one') });
  expect(await server.muster('logs', 'mnist').ended).toEqual({
    out: 'master-0 | one\n',
    err: expect.stringContaining('could not read 2 logs'),
    code: 1,
  });
});

it('follows through a cut connection, a replaced pod and a new one, printing each line once', async () => {
  const logs: Record<string, string> = { 'mnist-master-0': at('01', 'same') };
  const server = await serve({ pytorchjobs, pods: [podOf('master', 0)] }, logs);
  const { seen, ended } = server.muster('logs', 'mnist', '-f');
  const printed = (word: string) => server.until(() => seen.out.includes(word));

  // Once this line is printed the stream is known to be open, so the cut cannot look like a failure to connect.
  await server.until(() => server.followers.size === 1);
  server.followers.get('mnist-master-0')?.write(at('02', 'open'));
  await printed('open');
  logs['mnist-master-0'] += at('02', 'open') + at('02', 'same') + at('02', 'same') + at('03', 'cut');
  server.followers.get('mnist-master-0')?.destroy();
  await server.until(() => seen.err.includes('retrying'));

  // The new worker is followed at once, while the master's retry waits for the clock.
  logs['mnist-worker-0'] = at('04', 'late');
  await server.notify('pods', podOf('worker', 0));
  await printed('late');
  expect(seen.out).not.toContain('cut');
  await server.clock.advance(1000);
  await printed('cut');
  expect(server.logQueries.at(-1)?.get('sinceTime')).toBe('2026-03-01T10:00:02.000Z');

  logs['mnist-master-0'] = at('05', 'again');
  await server.notify('pods', podOf('master', 0, undefined, 'replacement'));
  await printed('again');
  logs['mnist-worker-0'] += at('06', 'last');
  await server.notify('pytorchjobs', jobOf(2, 'Succeeded').object);

  const { out, code } = await ended;
  expect(out.match(/\w+$/gm)).toEqual(['same', 'open', 'late', 'same', 'same', 'cut', 'again', 'last']);
  expect(code).toBe(0);
});

it('follows no more replicas than allowed, the master first, and says so', async () => {
  const server = await serve({ pytorchjobs, pods: pods.toReversed() }, written());
  const { ended } = server.muster('logs', 'mnist', '-f', '--max-log-requests', '2');
  await server.until(() => server.followers.size === 2);
  await server.notify('pytorchjobs', jobOf(2, 'Failed').object);

  const { err } = await ended;
  expect([...server.followers.keys()].sort()).toEqual(['mnist-master-0', 'mnist-worker-0']);
  expect(err).toContain('following only 2 replicas');
  expect(err).toContain('pytorchjob/mnist failed');
});
