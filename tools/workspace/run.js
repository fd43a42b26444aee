// `run.js FILE [ARGUMENTS...]` runs a TypeScript program of this workspace, from a bundle that is kept until its source
// changes. Under tsx, which loads each of about a thousand modules through a hook, every start takes seconds.
import { readFile } from 'node:fs/promises';
import { join, relative, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { bundleIfChanged } from './cached-bundle.js';
import { ROOT } from './projects.js';
import { CACHE } from './stamps.js';

/** Tools find scripts and examples by `import.meta.url`, which in a bundle would be the bundle's own. */
const keepModuleUrls = {
  name: 'keep-module-urls',
  setup(build) {
    build.onLoad({ filter: /\.ts$/ }, async ({ path }) => {
      const url = JSON.stringify(pathToFileURL(path).href);
      return {
        loader: 'ts',
        contents: (await readFile(path, 'utf8')).replaceAll('import.meta.url', () => url),
      };
    });
  },
};

const entry = resolve(process.argv[2]);
const output = join(CACHE, 'programs', `${relative(ROOT, entry)}.mjs`);
await bundleIfChanged(entry, output, {
  plugins: [keepModuleUrls],
  // esbuild looks for its native program relative to its own files.
  external: ['esbuild'],
  // The bundle then names each source file in a comment, which helps in reading a stack trace.
  minifyWhitespace: false,
});
process.argv.splice(1, 2, entry);
await import(pathToFileURL(output).href);
