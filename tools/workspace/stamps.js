// Lets a build be skipped when nothing has changed. A stamp lists a build's inputs and outputs, each with its change time.
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { projects, ROOT } from './projects.js';

export const CACHE = join(ROOT, 'node_modules/.cache/muster');

/** Files that can change the result of any build, though no source imports them. */
const SETTINGS = [
  'package-lock.json',
  'tsconfig.base.json',
  ...readdirSync(join(ROOT, 'tools/workspace')).map((name) => `tools/workspace/${name}`),
  ...projects.flatMap(({ folder }) => [`${folder}/package.json`, `${folder}/tsconfig.json`]),
].map((path) => join(ROOT, path));

// Unlike the modification time, the change time cannot be set back by a program that restores a file.
const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.ctimeMs ?? 0;

/** A test may start an app while `npm start` bundles it again. With a rename, no reader sees half a file. */
export function replaceFile(path, content, mode) {
  const partial = `${path}.${process.pid}`;
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(partial, content, { mode });
  renameSync(partial, path);
}

/**
 * Calls `build`, unless no input or output of the last build of this name has changed.
 *
 * @param {string} name
 * @param {() => Promise<{ inputs: string[], outputs: string[] }>} build It must throw if it fails.
 */
export async function buildIfChanged(name, build) {
  const stamp = join(CACHE, 'stamps', `${name}.json`);
  const recorded = existsSync(stamp) && JSON.parse(readFileSync(stamp, 'utf8'));
  if (recorded && recorded.every(([path, time]) => changedAt(path) === time)) return;

  const startedAt = Date.now();
  const { inputs, outputs } = await build();
  // A file that changed during the build may have been read before the change, so the next call must build again.
  if ([...SETTINGS, ...inputs].some((path) => changedAt(path) >= startedAt)) return;
  replaceFile(
    stamp,
    JSON.stringify([...SETTINGS, ...inputs, ...outputs].map((path) => [path, changedAt(path)])),
  );
}
