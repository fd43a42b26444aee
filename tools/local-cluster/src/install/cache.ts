import { existsSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import lockfile from 'proper-lockfile';
import type { StartOptions } from '../cluster.ts';
import { SetupError } from '../setup-error.ts';

const COMPLETE = '.muster-complete';

export function cacheDirectory(env: NodeJS.ProcessEnv = process.env): string {
  return resolve(env.MUSTER_CACHE_DIR || join(env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'muster'));
}

export function isInstalled(directory: string): boolean {
  return existsSync(join(directory, COMPLETE));
}

/**
 * Calls `fill` to create `directory`, unless an earlier call completed. A conda environment holds its own path, so it
 * cannot be built elsewhere and renamed. Instead a lock keeps other processes out, and a marker file, written last,
 * distinguishes a complete install from an interrupted one.
 */
export async function installOnce(
  directory: string,
  what: string,
  fill: () => Promise<void>,
  { onProgress = toStderr, signal }: StartOptions,
): Promise<void> {
  if (isInstalled(directory)) return;
  const release = await lock(directory, () => onProgress(`Waiting for another install of ${what}`), signal);
  const began = Date.now();
  const elapsed = () => `${Math.round((Date.now() - began) / 1000)} s`;
  const ticker = setInterval(() => onProgress(`  still installing (${elapsed()})`), 10_000);
  try {
    if (isInstalled(directory)) return;
    onProgress(`Installing ${what} into ${directory}`);
    await rm(directory, { recursive: true, force: true });
    await fill();
    await writeFile(join(directory, COMPLETE), `${what}\n`);
    onProgress(`  installed in ${elapsed()}`);
  } finally {
    clearInterval(ticker);
    await release();
  }
}

async function lock(directory: string, onWait: () => void, signal?: AbortSignal) {
  for (let tries = 0; ; tries++) {
    try {
      await mkdir(dirname(directory), { recursive: true });
      // The holder refreshes the lock, so one left by a killed process goes stale.
      return await lockfile.lock(directory, { realpath: false, stale: 30_000, update: 2_000 });
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      if (code !== 'ELOCKED') {
        throw new SetupError(
          `Cannot write to ${dirname(directory)} (${code}). Set MUSTER_CACHE_DIR to another folder.`,
        );
      }
    }
    if (tries === 0) onWait();
    await sleep(250, undefined, { signal });
  }
}

function toStderr(message: string): void {
  process.stderr.write(`${message}\n`);
}
