import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, jest } from '@jest/globals';
import { Pods, type RequestReport } from '../index.ts';
import { json, loopback, pod, tempDir, until, useFakeDeadlines, web } from '../loopback.fixture.ts';

/** A plugin that waits, as for a device code, until the test calls `logIn`. */
function slowLogin() {
  const { dir, write } = tempDir();
  const script = `touch "$0/started"; until [ -e "$0/done" ]; do sleep 0.02; done; echo '{"status":{"token":"t"}}'`;
  return {
    options: {
      user: { exec: { command: 'sh', args: ['-c', script, dir] } },
      env: { PATH: process.env.PATH },
    },
    started: () => until(() => existsSync(join(dir, 'started'))),
    logIn: () => write('done', ''),
  };
}

it.each([
  ['35 s without a terminal', 35_000, undefined],
  ['an hour with a terminal', 3_600_000, { isInteractive: false }],
])("starts the request's clock after a login that takes %s", async (_, loginMs, terminal) => {
  useFakeDeadlines();
  const { options, started, logIn } = slowLogin();
  const reports: RequestReport[] = [];
  const { client, requests } = await loopback((response) => json(response, pod), {
    ...options,
    terminal,
    onRequest: (report) => reports.push(report),
  });
  const request = client.get(Pods, web);
  await started();
  jest.advanceTimersByTime(loginMs);
  logIn();
  expect(await request).toEqual(pod);
  expect(requests[0].headers.authorization).toBe('Bearer t');
  expect(reports).toMatchObject([{ status: 200, seconds: 0 }]);
});

it('ends a plugin after 60 s when there is no terminal', async () => {
  useFakeDeadlines();
  const { options, started } = slowLogin();
  const { client } = await loopback(() => undefined, options);
  const request = client.get(Pods, web);
  await started();
  jest.advanceTimersByTime(60_000);
  await expect(request).rejects.toThrow('did not end in 60 s; run it by hand to log in');
});

it('stops waiting for a login when the client is closed', async () => {
  const { options, started } = slowLogin();
  const { client } = await loopback(() => undefined, { ...options, terminal: { isInteractive: false } });
  const request = client.get(Pods, web);
  await started();
  client.close();
  await expect(request).rejects.toMatchObject({ code: 'ABORT_ERR', sent: false });
});

it.each([
  [undefined, 'IfAvailable', false],
  [{ isInteractive: false }, 'IfAvailable', false],
  [{ isInteractive: true }, 'IfAvailable', true],
  [{ isInteractive: true }, 'Never', false],
])(
  'with the terminal %j and interactiveMode %s, sets interactive to %s',
  async (terminal, mode, expected) => {
    const script = `const { interactive } = JSON.parse(process.env.KUBERNETES_EXEC_INFO).spec;
    console.log(JSON.stringify({ status: { token: String(interactive) } }))`;
    const user = { exec: { command: process.execPath, args: ['-e', script], interactiveMode: mode } };
    const { client, requests } = await loopback((response) => json(response, pod), { user, terminal });
    await client.get(Pods, web);
    expect(requests[0].headers.authorization).toBe(`Bearer ${expected}`);
  },
);
