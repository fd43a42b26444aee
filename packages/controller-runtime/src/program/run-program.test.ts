import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, expect, jest, test } from '@jest/globals';
import { serverFlags } from '../flags/server-flags.ts';
import { runServer } from './run-program.ts';

const directory = mkdtempSync(join(tmpdir(), 'run-program-'));
afterEach(() => {
  jest.useRealTimers();
  rmSync(directory, { recursive: true });
});

test('a process that outlives its server is ended, with a warning', async () => {
  const kubeconfig = join(directory, 'config');
  const config = {
    'current-context': 'a',
    contexts: [{ name: 'a', context: { cluster: 'a' } }],
    clusters: [{ name: 'a', cluster: { server: 'https://unused.invalid' } }],
  };
  writeFileSync(kubeconfig, JSON.stringify(config));
  const output = { write: jest.fn() };
  const argv = ['node', 'app', `--kubeconfig=${kubeconfig}`];
  const host = { argv, env: {}, stdout: output, stderr: output, once: jest.fn(), exit: jest.fn() };
  const server = { name: 'app', version: '1', summary: '', flags: serverFlags, run: async () => 'stopped' };
  jest.useFakeTimers();

  expect([await runServer(server, host), host.exit.mock.calls]).toEqual([0, []]);
  jest.advanceTimersByTime(2000);
  // With no argument, so that the exit code which the app has set stands.
  expect(host.exit.mock.calls).toEqual([[]]);
  expect(output.write).toHaveBeenCalledWith(expect.stringContaining('outlived the server'));
});
