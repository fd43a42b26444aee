// Type-checks every source file as Deno sees it.
import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';

const sources = ['packages', 'apps', 'tools']
  .flatMap((group) => readdirSync(group).map((project) => join(group, project, 'src')))
  // The web page's source runs in a browser, and never under Deno.
  .filter((folder) => existsSync(folder) && folder !== join('packages', 'web-page', 'src'))
  .flatMap((folder) => readdirSync(folder, { recursive: true }).map((file) => join(folder, file)))
  .filter((file) => /(?<!\.test|\.fixture)\.ts$/.test(file));

const { status } = spawnSync(
  'deno',
  ['check', '--quiet', '--no-lock', '--conditions=muster-source', ...sources],
  {
    stdio: 'inherit',
    env: { ...process.env, DENO_NO_UPDATE_CHECK: '1' },
  },
);
if (status === 0) console.log(`deno check: ${sources.length} files are sound`);
process.exitCode = status ?? 1;
