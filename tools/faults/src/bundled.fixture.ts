import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll } from '@jest/globals';
import { build } from 'esbuild';

/**
 * Returns a function that runs this program with a command line. A run replaces its process's `Math.random` and
 * `http.get`, so each gets a process of its own. A bundle starts fastest.
 */
export function useBundled(entry: URL) {
  const directory = mkdtempSync(join(tmpdir(), 'simulation-'));
  const outfile = join(directory, 'main.mjs');
  beforeAll(() =>
    build({
      entryPoints: [fileURLToPath(entry)],
      outfile,
      bundle: true,
      platform: 'node',
      format: 'esm',
      conditions: ['muster-source'],
      banner: { js: "const require = (await import('node:module')).createRequire(import.meta.url);" },
    }),
  );
  afterAll(() => rmSync(directory, { recursive: true }));

  return (line: string) => {
    const { status, stdout, stderr } = spawnSync(process.execPath, [outfile, ...line.split(' ')], {
      encoding: 'utf8',
    });
    return { status, output: stdout + stderr };
  };
}
