import { createHash } from 'node:crypto';
import { mkdir, readdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { StartOptions } from '../cluster.ts';
import { CommandError, run } from '../process/run.ts';
import { SetupError } from '../setup-error.ts';
import { cacheDirectory, installOnce } from './cache.ts';
import { findExecutables } from './search-path.ts';

/**
 * Unpacks packages, and the dependencies that this system lacks, into the cache, and resolves to that root.
 * Installing them for real would start a containerd service, and could make apt remove Docker's.
 */
export async function unpackDebianPackages(
  packages: readonly string[],
  options: StartOptions,
  user = 'the full node',
): Promise<string> {
  const release = await readFile('/etc/os-release', 'utf8').catch(() => '');
  const digest = createHash('sha256').update(release + packages.join(' '));
  const root = join(cacheDirectory(), `debian-${digest.digest('hex').slice(0, 8)}`);
  const needed = `Install ${packages[0]}: ${user} needs it`;

  const unpack = async () => {
    if (findExecutables('apt-get').length === 0)
      throw new SetupError(`${needed}, and there is no apt-get here.`);
    const [lists, archives] = [join(root, 'apt/lists'), join(root, 'apt/archives')];
    for (const folder of [lists, archives]) await mkdir(join(folder, 'partial'), { recursive: true });
    const settings = [
      `Dir::State::Lists=${lists}`,
      `Dir::Cache=${join(root, 'apt')}`,
      'Debug::NoLocking=true',
    ];
    const apt = (...args: string[]) =>
      run(['apt-get', '-qq', ...settings.flatMap((setting) => ['-o', setting]), ...args], options);
    // One broken source fails the update, though the packages may well be in another.
    await apt('update').catch(() => options.signal?.throwIfAborted());
    try {
      await apt('install', '--download-only', '--reinstall', '--no-install-recommends', ...packages);
    } catch (error) {
      if (!(error instanceof CommandError)) throw error;
      throw new SetupError(`${needed}, and apt-get said: ${error.stderr.split('\n').at(-1)}`);
    }
    for (const file of await readdir(archives)) {
      if (file.endsWith('.deb')) await run(['dpkg-deb', '--extract', join(archives, file), root], options);
    }
    await rm(join(root, 'apt'), { recursive: true });
  };
  await installOnce(root, `${packages.join(', ')} from this system's package sources`, unpack, options);
  return root;
}
