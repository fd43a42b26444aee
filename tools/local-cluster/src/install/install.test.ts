import {
  copyFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, jest, test } from '@jest/globals';
import { installOnce } from './cache.ts';
import { findProgram } from './kubernetes.ts';

const quiet = { onProgress: () => undefined };
let folder: string;

beforeEach(() => {
  folder = mkdtempSync(join(tmpdir(), 'install-'));
  jest.replaceProperty(process, 'env', { PATH: folder, MUSTER_CACHE_DIR: join(folder, 'cache') });
});

afterEach(() => {
  jest.restoreAllMocks();
  rmSync(folder, { recursive: true });
});

test('two installs at once fill the folder once', async () => {
  const target = join(folder, 'tool');
  const fill = jest.fn(async () => mkdirSync(target));
  await Promise.all([1, 2].map(() => installOnce(target, 'tool', fill, quiet)));
  expect(fill).toHaveBeenCalledTimes(1);
});

test('an interrupted install is thrown away and made again', async () => {
  const target = join(folder, 'tool');
  const interrupted = async () => {
    mkdirSync(join(target, 'half'), { recursive: true });
    throw new Error('interrupted');
  };
  await expect(installOnce(target, 'tool', interrupted, quiet)).rejects.toThrow('interrupted');
  await installOnce(target, 'tool', async () => mkdirSync(target), quiet);
  expect(existsSync(target)).toBe(true);
  expect(readdirSync(target)).not.toContain('half');
});

test('with no installer, the message names the one thing to install', async () => {
  await expect(findProgram('etcd', quiet)).rejects.toThrow(/^Install micromamba: .*etcd=3\.4\.16/);
});

test.each([
  ['a wrapper script', (path: string) => writeFileSync(path, '#!/bin/sh\necho v1.34.3', { mode: 0o755 })],
  ['does not report a version', (path: string) => copyFileSync('/bin/echo', path)],
])('ignores a kubectl on the PATH, saying: %s', async (problem, make) => {
  make(join(folder, 'kubectl'));
  const onProgress = jest.fn();
  await expect(findProgram('kubectl', { onProgress })).rejects.toThrow('Install micromamba');
  expect(onProgress).toHaveBeenCalledWith(expect.stringContaining(problem));
});
