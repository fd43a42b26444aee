import { join } from 'node:path';
import type { StartOptions } from '../cluster.ts';
import { run } from '../process/run.ts';
import { cacheDirectory } from './cache.ts';
import { installEnvironment } from './conda.ts';
import { findExecutables } from './search-path.ts';

/** The same as in `apps/restart-wrapper/go.mod`. */
const OLDEST_MINOR_VERSION = 24;
const FROM_CONDA = { name: 'go', packages: ['go-nocgo=1.26.3'] };

export interface Go {
  /** Such as `go1.26.3`. */
  readonly version: string;
  /** Runs `go` or `gofmt` in a folder, for static Linux programs, and resolves to its stdout. */
  run(command: readonly ['go' | 'gofmt', ...string[]], cwd: string, architecture?: string): Promise<string>;
}

/** The Go on the PATH if it is new enough, and otherwise conda-forge's, which the first call installs. */
export async function findGo(options: StartOptions = {}): Promise<Go> {
  for (const program of findExecutables('go')) {
    const go = await goAt(program, options).catch(() => undefined);
    if (go && Number(/^go1\.(\d+)/.exec(go.version)?.[1]) >= OLDEST_MINOR_VERSION) return go;
  }
  return goAt(join(await installEnvironment(FROM_CONDA, options), 'bin/go'), options);
}

async function goAt(program: string, { signal }: StartOptions): Promise<Go> {
  // The user's own settings for Go could make a program that needs a C library or a newer processor, or start a download.
  const inherited = Object.entries(process.env).filter(([name]) => !/^GO[A-Z0-9]+$/.test(name));
  const env = {
    ...Object.fromEntries(inherited),
    GOCACHE: join(cacheDirectory(), 'go-build'),
    GOENV: 'off',
    GOTOOLCHAIN: 'local',
    GOWORK: 'off',
    GOOS: 'linux',
    CGO_ENABLED: '0',
    // With the same flags, `go vet` reuses the standard library that `go build` has compiled.
    GOFLAGS: '-trimpath -buildvcs=false',
  };
  const answer = await run([program, 'env', 'GOVERSION', 'GOROOT'], { env, signal });
  const [version = '', root = ''] = answer.split('\n');
  return {
    version,
    run: ([name, ...args], cwd, GOARCH) =>
      run([name === 'go' ? program : join(root, 'bin', name), ...args], {
        cwd,
        env: { ...env, GOARCH },
        signal,
      }),
  };
}
