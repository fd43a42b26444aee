#!/usr/bin/env node
// `bundle.js [FOLDER...]` bundles each app, by default the one in the current folder, into its `dist/main.js`.
import { resolve } from 'node:path';
import { bundleIfChanged } from './cached-bundle.js';

const folders = process.argv.length > 2 ? process.argv.slice(2) : ['.'];
await Promise.all(
  folders.map((folder) => bundleIfChanged(resolve(folder, 'src/main.ts'), resolve(folder, 'dist/main.js'))),
);
