import { expect, it } from '@jest/globals';
import { serve } from '../api-server.fixture.ts';
import { jobOf, wrappedPodOf } from '../objects.fixture.ts';

/** The lines are a second apart. `1 starts` stands for the wrapper's `muster: attempt 1 starts`. */
const log = (from: number, ...lines: string[]): string =>
  lines
    .map((text, at) => `2024-03-01T10:00:${from + at}Z ${text.replace(/^\d/, 'muster: attempt $&')}\n`)
    .join('');
const linesOf = (out: string): string[] => out.replaceAll('muster: attempt ', '').split('\n').slice(0, -1);

const STOPPED = '1 has stopped; waiting for the next';
const WAITING = '1 has failed; waiting for the next';
const CRASH = ['1 starts', 'KeyError: x', '1 has failed with exit code 1'];
const REMOVED = 'unable to retrieve container logs for containerd://0a1b';

const incident = (action: string) => ({
  attempt: 1,
  at: '2024-03-01T10:01:00Z',
  action,
  scope: 'job',
  reason: 'Error',
  summary: 'it failed',
  first: { pod: 'mnist-worker-0', type: 'Worker', index: 0, container: 'pytorch' },
  keepsPods: true,
});
const restarted = jobOf(1, 'Running', { incidents: 1, history: [incident('Restart')] }).object;
const failed = jobOf(1, 'Failed', { incidents: 1, history: [incident('Fail')] }).object;
const kept = {
  metadata: { name: 'mnist-logs-job', ownerReferences: [{ uid: 'job' }] },
  data: { 'attempt-1.worker-0.log': log(11, 'kept KeyError: x') },
};
const LOGS = {
  'mnist-master-0': log(10, '1 starts', 'a', 'b', '1 is stopping', STOPPED, STOPPED, '2 starts', 'c'),
  'mnist-worker-0': log(20, WAITING, '2 starts', 'd'),
  'mnist-worker-0 previous': log(10, ...CRASH),
};

async function logs(line: string, changes: object = {}, job = restarted) {
  const attempt = job === failed ? 1 : 2;
  const pods = [wrappedPodOf('master', 0, { attempt }), wrappedPodOf('worker', 0, { attempt }, 1)];
  const server = await serve({ pytorchjobs: [job], pods, configmaps: [kept] }, { ...LOGS, ...changes });
  const { out, ...rest } = await server.muster('logs', ...line.split(' ')).ended;
  return { lines: linesOf(out), ...rest };
}

it.each([
  ['mnist-master-0 --attempt 1', {}, ['1 starts', 'a', 'b', '1 is stopping', STOPPED]],
  ['mnist-master-0 --attempt 1 --tail 3', {}, ['b', '1 is stopping', STOPPED]],
  ['mnist-master-0 --attempt 1 --since 1s', {}, []],
  ['mnist-master-0 --attempt 2', {}, ['2 starts', 'c']],
  ['mnist-worker-0 --attempt 1', {}, CRASH],
  ['mnist-worker-0 --attempt 2', {}, ['2 starts', 'd']],
  ['mnist-worker-0', {}, [WAITING, '2 starts', 'd']],
  // The kubelet has rotated these logs.
  ['mnist-master-0 --attempt 1', { 'mnist-master-0': log(10, 'b', STOPPED, '2 starts') }, ['b', STOPPED]],
  ['mnist-master-0 --attempt 2', { 'mnist-master-0': log(10, 'c') }, ['c']],
  ['mnist-worker-0 --attempt 1', { 'mnist-worker-0 previous': log(10, 'killed') }, ['killed']],
])('logs %s prints only what was asked for (%#)', async (line, changes, lines) => {
  expect(await logs(line, changes)).toEqual({ lines, err: '', code: 0 });
});

it("uses the kept log for a replica whose pod has lost an attempt, beside the others' own", async () => {
  const { lines, err } = await logs('mnist --attempt 1 --tail 1', { 'mnist-worker-0 previous': REMOVED });
  expect(lines).toEqual(['worker-0 | kept KeyError: x', `master-0 | ${STOPPED}`]);
  expect(err).toContain('of worker-0, this is only the end of the log');
});

it.each([
  ['mnist-master-0 --attempt 1', log(10, 'c'), 'kept only that of worker-0'],
  ['mnist-master-0 --attempt 1', log(10, STOPPED, '2 starts'), 'kept only that of worker-0'],
  ['mnist --attempt 3', '', 'only 2 attempts'],
])('logs %s does not pass off other lines as that attempt (%#)', async (line, text, why) => {
  expect(await logs(line, { 'mnist-master-0': text })).toEqual({
    lines: [],
    err: expect.stringContaining(why),
    code: 4,
  });
});

it.each(['mnist-worker-0', 'mnist-worker-0 --attempt 1'])(
  "logs %s shows a failed job's error, and not that its wrapper waits",
  async (line) => {
    const waits = { 'mnist-worker-0': log(20, WAITING, WAITING) };
    expect((await logs(line, waits, failed)).lines).toEqual(CRASH);
    const removed = { ...waits, 'mnist-worker-0 previous': REMOVED };
    expect((await logs(line, removed, failed)).lines).toEqual(['kept KeyError: x']);
  },
);

it('says so when neither the node nor the operator has the log of a crash', async () => {
  const job = jobOf(1, 'Failed', { incidents: 2, history: [{ ...incident('Fail'), attempt: 2 }] }).object;
  const removed = { 'mnist-worker-0': log(20, WAITING), 'mnist-worker-0 previous': REMOVED };
  expect((await logs('mnist-worker-0', removed, job)).err).toContain('no log from worker-0: the node no');
});

it.each([
  ['&attempt=1', restarted, {}, { container: 'pytorch', attempt: 1 }, CRASH],
  ['&attempt=1', restarted, { 'mnist-worker-0 previous': REMOVED }, { isCut: true }, ['kept KeyError: x']],
  ['', failed, { 'mnist-worker-0': log(20, WAITING) }, { container: 'pytorch' }, CRASH],
  [
    '',
    failed,
    { 'mnist-worker-0': log(20, WAITING), 'mnist-worker-0 previous': REMOVED },
    { attempt: 1 },
    ['kept KeyError: x'],
  ],
])('the web page gets the log of the run that crashed (%#)', async (query, job, changes, fields, lines) => {
  const pods = [wrappedPodOf('worker', 0, { attempt: job === failed ? 1 : 2 }, 1)];
  const server = await serve(
    { pytorchjobs: [job], pods, configmaps: [kept], events: [] },
    { ...LOGS, ...changes },
  );
  const { seen } = server.muster('ui');
  await server.until(() => seen.out !== '');
  const { origin, search } = new URL(seen.out);
  const asked = `namespace=lab&kind=pytorchjob&name=mnist&replica=worker-0${query}`;
  const reply = await (await fetch(`${origin}/api/log${search}&${asked}`)).json();
  expect(reply).toMatchObject(fields);
  expect(linesOf(reply.lines.map(({ text }) => `${text}\n`).join(''))).toEqual(lines);
});

it('follows through a crash that falls between two connections, printing each line once', async () => {
  const written: Record<string, string> = { 'mnist-worker-0': log(10, '1 starts') };
  const pods = [wrappedPodOf('worker', 0, { attempt: 1 })];
  const server = await serve({ pytorchjobs: [restarted], pods }, written);
  const { seen, ended } = server.muster('logs', 'mnist-worker-0', '-f');
  await server.until(() => server.followers.size === 1);
  server.followers.get('mnist-worker-0')?.destroy();
  await server.until(() => seen.err.includes('retrying'));

  Object.assign(written, LOGS);
  await server.notify('pods', wrappedPodOf('worker', 0, { attempt: 2 }, 1));
  await server.clock.advance(1000);
  await server.until(() => seen.out.endsWith('d\n'));
  await server.notify('pytorchjobs', jobOf(1, 'Succeeded').object);
  expect(linesOf((await ended).out)).toEqual([...CRASH, '2 starts', 'd']);
});
