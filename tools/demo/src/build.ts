import { fileURLToPath } from 'node:url';
import { run } from '@muster/local-cluster';
import { say } from './terminal.ts';

/** nx skips whatever is already up to date. */
export async function buildApps(apps: readonly string[], signal: AbortSignal): Promise<void> {
  say(`Building ${new Intl.ListFormat('en-GB').format(apps)}`);
  const cwd = fileURLToPath(new URL('../../../', import.meta.url));
  await run([`${cwd}node_modules/.bin/nx`, 'run-many', '--targets=build', `--projects=${apps.join(',')}`], {
    cwd,
    signal,
  });
}
