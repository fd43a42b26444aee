import { existsSync, mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { BUNDLE_OPTIONS } from './bundle-options.js';
import { projects, ROOT } from './projects.js';

export const CACHE = join(ROOT, 'node_modules/.cache/muster');

/** Files that decide what goes into a bundle, though no bundle imports them. */
const SETTINGS = [
  'package-lock.json',
  'tsconfig.base.json',
  ...['bundle-options.js', 'cached-bundle.js', 'run.js'].map((name) => `tools/workspace/${name}`),
  ...projects.map(({ folder }) => `${folder}/package.json`),
].map((path) => join(ROOT, path));

// Unlike the modification time, the change time cannot be set back by a program that restores a file.
const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.ctimeMs;

/** A stamp lists the last bundle and every file that went into it, each with its change time. */
function isUpToDate(stamp) {
  if (!existsSync(stamp)) return false;
  return JSON.parse(readFileSync(stamp, 'utf8')).every(([path, time]) => changedAt(path) === time);
}

/** A test may start an app while `npm start` bundles it again. With a rename, no reader sees half a file. */
function replaceFile(path, content, mode) {
  const partial = `${path}.${process.pid}`;
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(partial, content, { mode });
  renameSync(partial, path);
}

/** Bundles `entry` into `output`, unless neither has changed since the last call. `options` are esbuild's. */
export async function bundleIfChanged(entry, output, options = {}) {
  const stamp = join(CACHE, 'stamps', `${relative(ROOT, entry)}.json`);
  if (isUpToDate(stamp)) return;

  const startedAt = Date.now();
  const { build } = await import('esbuild');
  const { outputFiles, metafile } = await build({
    ...BUNDLE_OPTIONS,
    ...options,
    absWorkingDir: ROOT,
    entryPoints: [entry],
    write: false,
    metafile: true,
  });
  replaceFile(output, outputFiles[0].contents, 0o755);

  const inputs = [...SETTINGS, ...Object.keys(metafile.inputs).map((path) => resolve(ROOT, path))];
  // A file that changed during the build may have been read before the change, so the next call must build again.
  if (inputs.some((path) => changedAt(path) >= startedAt)) return;
  const files = [output, ...inputs].filter((path) => existsSync(path));
  replaceFile(stamp, JSON.stringify(files.map((path) => [path, changedAt(path)])), 0o644);
}
