import { createHash } from 'node:crypto';
import { chmodSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { StartOptions } from '../cluster.ts';
import { cacheDirectory, installOnce } from '../install/cache.ts';
import { findGo } from '../install/go.ts';

const SOURCE = fileURLToPath(new URL('../../../../apps/restart-wrapper/', import.meta.url));
// Every pod copies the program, so it leaves out the symbols that only a debugger needs.
const BUILD = ['go', 'build', '-ldflags=-s -w'] as const;

/** The operator's default for `--restart-wrapper-image`, without its tag. */
export const RESTART_WRAPPER_REPOSITORY = 'localhost/muster/restart-wrapper';

/** This machine's architecture, as Go and images name it. */
export const HOST_ARCHITECTURE: string = process.arch === 'x64' ? 'amd64' : process.arch;

/** Compiles `apps/restart-wrapper` for Linux, unless the cache has a build of the same source, and resolves to its path. */
export async function buildRestartWrapper(
  architecture = HOST_ARCHITECTURE,
  options: StartOptions = {},
): Promise<string> {
  const go = await findGo(options);
  const sources = readdirSync(SOURCE)
    .filter((name) => name.endsWith('.go') || name === 'go.mod')
    .map((name) => [name, readFileSync(join(SOURCE, name), 'utf8')]);
  const digest = createHash('sha256').update(JSON.stringify([go.version, BUILD, sources]));
  const directory = join(
    cacheDirectory(),
    'restart-wrapper',
    `${architecture}-${digest.digest('hex').slice(0, 12)}`,
  );
  const program = join(directory, 'restart-wrapper');
  const compile = async () => {
    await go.run([...BUILD, '-o', program], SOURCE, architecture);
    chmodSync(program, 0o755);
  };
  await installOnce(directory, `the restart wrapper, compiled with ${go.version},`, compile, options);
  return program;
}
