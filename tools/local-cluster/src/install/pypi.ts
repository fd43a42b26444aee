import { join } from 'node:path';
import type { StartOptions } from '../cluster.ts';
import { run } from '../process/run.ts';
import { cacheDirectory, installOnce } from './cache.ts';
import { installEnvironment } from './conda.ts';

const PYTHON_VERSION = '3.12';

export interface VirtualEnvironment {
  /** The program that can import the packages. */
  readonly python: string;
  readonly sitePackages: string;
  /** The conda environment that holds Python itself. */
  readonly basePrefix: string;
}

export interface PyPIOptions extends StartOptions {
  /** Packages for which PyPI has no wheel. Installing from source runs a package's code, so no other is allowed to. */
  readonly fromSource?: readonly string[];
}

/** Installs these versions of these packages into a virtual environment, unless it is cached. */
export async function installFromPyPI(
  versions: Readonly<Record<string, string>>,
  { fromSource = [], ...options }: PyPIOptions,
): Promise<VirtualEnvironment> {
  const packages = [`python=${PYTHON_VERSION}`, 'pip'];
  const basePrefix = await installEnvironment({ name: 'pip', packages }, options);
  const pins = Object.entries(versions).map((pin) => pin.join('=='));
  const directory = join(cacheDirectory(), 'venvs', Object.entries(versions).flat().join('-'));
  const python = join(directory, 'bin/python');
  const fill = async () => {
    const base = join(basePrefix, 'bin/python');
    const formats = ['--only-binary=:all:', ...fromSource.map((name) => `--no-binary=${name}`)];
    await run([base, '-m', 'venv', '--without-pip', directory], options);
    await run([base, '-m', 'pip', '--python', python, 'install', '--quiet', ...formats, ...pins], options);
  };
  await installOnce(directory, `${pins.join(', ')} from PyPI`, fill, options);
  return { python, basePrefix, sitePackages: join(directory, `lib/python${PYTHON_VERSION}/site-packages`) };
}
