import { fileURLToPath } from 'node:url';
import { run } from '@muster/local-cluster';
import { say } from './terminal.ts';

/** Calls the bundler directly, because starting nx takes longer than the bundling that its cache would save. */
export async function buildApps(apps: readonly string[], signal: AbortSignal): Promise<void> {
  say(`Building ${new Intl.ListFormat('en-GB').format(apps)}`);
  const cwd = fileURLToPath(new URL('../../../', import.meta.url));
  const folders = apps.map((app) => `apps/${app}`);
  await run([process.execPath, 'tools/workspace/bundle.js', ...folders], { cwd, signal });
}
