import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll } from '@jest/globals';
import { type Command, run } from '@muster/local-cluster';

export const ROOT = fileURLToPath(new URL('../../', import.meta.url));

export const read = (...path: string[]) => readFileSync(join(...path), 'utf8');
export const manifestIn = (...path: string[]) => JSON.parse(read(...path, 'package.json'));
export const tool = (name: string) => join(ROOT, 'node_modules/.bin', name);

/** Read from the folders, so that a new package is checked without being listed anywhere. */
export const published = ['packages', 'apps']
  .flatMap((group) => readdirSync(join(ROOT, group)).map((name) => `${group}/${name}`))
  .filter((folder) => existsSync(join(ROOT, folder, 'package.json')))
  .map((folder) => ({ ...manifestIn(ROOT, folder), folder }))
  .filter((manifest) => !manifest.private);
export const libraries = published.filter(({ exports }) => exports);
export const apps = published.filter(({ bin }) => bin);

/** The folder into which `setup.js` has packed every published project. */
export const TARBALLS = process.env.MUSTER_TARBALLS;
export const tarballOf = ({ name, version }) => `${name.slice(1).replace('/', '-')}-${version}.tgz`;

/** A folder outside the checkout, removed after the file's tests. */
export function scratch(): string {
  const folder = mkdtempSync(join(tmpdir(), 'muster-packages-'));
  afterAll(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

// npm and nx set these variables for the script that they run. A nested npm or nx would follow them to this checkout.
const OF_THIS_RUN = /^(npm_(config_(local_prefix|workspace)|package_|lifecycle_)|NX_|FORCE_COLOR$|JEST_)/;

/** Runs a command as from a user's shell, but without access to the user's cluster. */
export function runIn(cwd: string, command: Command, env: NodeJS.ProcessEnv = {}): Promise<string> {
  const kept = Object.entries(process.env).filter(([name]) => !OF_THIS_RUN.test(name));
  const quiet = {
    NO_COLOR: '1',
    DENO_NO_UPDATE_CHECK: '1',
    npm_config_audit: 'false',
    npm_config_prefer_offline: 'true',
  };
  return run(command, {
    cwd,
    env: { ...Object.fromEntries(kept), ...quiet, KUBECONFIG: join(cwd, 'none'), ...env },
  });
}
