// A jest transformer for the entry point of @kubernetes/client-node. jest loads every module again for each test file,
// and this package's generated API classes take half a second each time. Muster imports only `KubeConfig`, so tests get
// a bundle of that alone, which is also all that the apps' bundles hold.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { buildSync } from 'esbuild';
import { BUNDLE_OPTIONS } from './bundle-options.js';
import { ROOT } from './projects.js';

const ENTRY = `export { KubeConfig } from './config.js';`;

const cacheKey = createHash('sha256')
  .update(readFileSync(join(ROOT, 'package-lock.json')))
  .update(ENTRY + JSON.stringify(BUNDLE_OPTIONS))
  .digest('hex');

export default {
  getCacheKey: () => cacheKey,
  process(_source, path) {
    const stdin = { contents: ENTRY, resolveDir: dirname(path) };
    return { code: buildSync({ ...BUNDLE_OPTIONS, stdin, write: false }).outputFiles[0].text };
  },
};
