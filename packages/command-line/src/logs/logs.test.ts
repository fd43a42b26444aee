import { expect, it } from '@jest/globals';
import { jobOf, podOf } from '../objects.fixture.ts';
import { serve, until } from './server.fixture.ts';

const job = jobOf(2, 'Running').object;
const pods = [podOf('master', 0), podOf('worker', 0), podOf('worker', 1)];
const at = (second: string, text: string) => `2026-03-01T10:00:${second}Z ${text}\n`;
const written = () => ({
  'mnist-master-0': at('01.5', 'one') + at('03', '10%\r100%\r'),
  'mnist-worker-0': at('01.25', '\x1b[2Jzero\x07') + '2026-03-01T11:00:02+01:00 two',
  'mnist-worker-1': '',
});

it("merges the main containers' logs by time, as plain text", async () => {
  const server = await serve(job, pods, written());
  expect(await server.logs().ended).toEqual({
    out: 'worker-0 | zero\nmaster-0 | one\nworker-0 | two\nmaster-0 | 100%\n',
    err: '',
    code: 0,
  });
  expect(server.asked.map((query) => query.get('container'))).toEqual(['pytorch', 'pytorch', 'pytorch']);
});

it('reads only the type and indexes asked for', async () => {
  const server = await serve(job, pods, written());
  const { out } = await server.logs('--type', 'Worker', '--index', '0', '--no-prefix', '--tail', '2').ended;
  expect(out).toBe('zero\ntwo\n');
  expect(server.asked.map((query) => query.get('tailLines'))).toEqual(['2']);
});

it('prints the logs that it can read, and fails for the rest', async () => {
  const server = await serve(job, pods, { 'mnist-master-0': at('01', 'one') });
  expect(await server.logs().ended).toEqual({
    out: 'master-0 | one\n',
    err: expect.stringContaining('could not read 2 logs'),
    code: 1,
  });
});

it('follows through a cut connection, a replaced pod and a new one, printing each line once', async () => {
  const logs: Record<string, string> = { 'mnist-master-0': at('01', 'same') };
  const server = await serve(job, [podOf('master', 0)], logs);
  const { seen, ended } = server.logs('-f');
  await until(() => server.followers.size === 1);
  logs['mnist-master-0'] += at('01', 'same') + at('02', 'cut');
  server.followers.get('mnist-master-0')?.destroy();
  await until(() => seen.out.includes('cut'));

  logs['mnist-master-0'] = at('03', 'again');
  logs['mnist-worker-0'] = at('04', 'late');
  await server.store('pods', podOf('master', 0, undefined, 'successor'));
  await until(() => seen.out.includes('again'));
  await server.store('pods', podOf('worker', 0));
  await until(() => seen.out.includes('late'));
  logs['mnist-worker-0'] += at('05', 'last');
  await server.store('pytorchjobs', jobOf(2, 'Succeeded').object);

  const { out, code } = await ended;
  expect(out.match(/\w+$/gm)).toEqual(['same', 'same', 'cut', 'again', 'late', 'last']);
  expect(code).toBe(0);
});

it('follows no more replicas than allowed, the master first, and says so', async () => {
  const server = await serve(job, pods.toReversed(), written());
  const { seen } = server.logs('-f', '--max-log-requests', '2');
  await until(() => server.followers.size === 2);
  await server.store('pytorchjobs', jobOf(2, 'Failed').object);
  await until(() => seen.err.includes('failed'));
  expect([...server.followers.keys()].sort()).toEqual(['mnist-master-0', 'mnist-worker-0']);
  expect(seen.err).toContain('following only 2 replicas');
});
