#!/usr/bin/env node
// `bundle.js [FOLDER...]` bundles each app, by default the one in the current folder, into its `dist/main.js`.
import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { build } from 'esbuild';
import { BUNDLE_OPTIONS } from './bundle-options.js';

async function bundle(folder) {
  const { outputFiles } = await build({
    ...BUNDLE_OPTIONS,
    absWorkingDir: folder,
    entryPoints: ['src/main.ts'],
    write: false,
  });
  // A test may start the app while `npm start` bundles it again. With a rename it never reads half a file.
  const partial = join(folder, `dist/main.js.${process.pid}`);
  mkdirSync(join(folder, 'dist'), { recursive: true });
  writeFileSync(partial, outputFiles[0].contents, { mode: 0o755 });
  renameSync(partial, join(folder, 'dist/main.js'));
}

const folders = process.argv.length > 2 ? process.argv.slice(2) : ['.'];
await Promise.all(folders.map((folder) => bundle(resolve(folder))));
