import { createHash } from 'node:crypto';
import { basename, join } from 'node:path';
import type { StartOptions } from '../cluster.ts';
import { CommandError, run } from '../process/run.ts';
import { SetupError } from '../setup-error.ts';
import { cacheDirectory, installOnce } from './cache.ts';
import { findExecutables } from './search-path.ts';

export interface CondaEnvironment {
  readonly name: string;
  /** Match specifications, such as `etcd=3.4.16`. */
  readonly packages: readonly string[];
}

export function environmentsDirectory(): string {
  return join(cacheDirectory(), 'envs');
}

/** Named for its packages, so that a changed pin gives a new environment. */
export function prefixOf({ name, packages }: CondaEnvironment): string {
  const digest = createHash('sha256').update(packages.join(' ')).digest('hex');
  return join(environmentsDirectory(), `${name}-${digest.slice(0, 8)}`);
}

/** Installs the environment from conda-forge unless it is cached, and resolves to its prefix. */
export async function installEnvironment(
  environment: CondaEnvironment,
  options: StartOptions,
): Promise<string> {
  const prefix = prefixOf(environment);
  const what = `${environment.packages.join(', ')} from conda-forge`;
  const create = async () => {
    const installer = findInstaller();
    if (!installer) throw new SetupError(`Install micromamba: it is needed to get ${what}.`);
    const flags = ['--yes', '--quiet', '--override-channels', '--channel', 'conda-forge', '--prefix', prefix];
    try {
      await run([installer, 'create', ...flags, ...environment.packages], { signal: options.signal });
    } catch (error) {
      if (!(error instanceof CommandError)) throw error;
      const cause = error.stderr.split('\n').slice(-6).join('\n');
      throw new SetupError(`${basename(installer)} could not install ${what}:\n${cause}`);
    }
  };
  await installOnce(prefix, what, create, options);
  return prefix;
}

function findInstaller(): string | undefined {
  // These programs are often shell functions, and then only their variables say where they are.
  const onPath = ['micromamba', 'mamba', 'conda'].flatMap((name) => findExecutables(name));
  return onPath[0] ?? (process.env.MAMBA_EXE || process.env.CONDA_EXE);
}
