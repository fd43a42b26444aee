// The web page is a program for a browser, which the plugin holds as two strings. They are made whenever something that
// imports the page is built, so no built file is committed and none can be out of date.
import { join, resolve } from 'node:path';
import { ROOT } from './projects.js';

export const PAGE = join(ROOT, 'packages/web-page');

/** Resolves to the JavaScript that `src/index.ts` describes, and to the files that it was made from. */
export async function bundlePage() {
  const { build } = await import('esbuild');
  const { outputFiles, metafile } = await build({
    absWorkingDir: ROOT,
    entryPoints: [join(PAGE, 'src/main.tsx')],
    outdir: join(PAGE, 'dist'),
    bundle: true,
    format: 'esm',
    target: 'es2023',
    conditions: ['muster-source'],
    minify: true,
    write: false,
    metafile: true,
    logLevel: 'warning',
  });
  const textOf = (ending) => outputFiles.find(({ path }) => path.endsWith(ending)).text;
  return {
    code: `export const webPage = ${JSON.stringify({ script: textOf('.js'), style: textOf('.css') })};\n`,
    inputs: Object.keys(metafile.inputs).map((path) => resolve(ROOT, path)),
  };
}

/** An esbuild plugin that puts the built page in the place of its declaration. It adds the page's files to `inputs`. */
export const inlinePage = (inputs) => ({
  name: 'inline-page',
  setup(build) {
    build.onLoad({ filter: /[\\/]web-page[\\/]src[\\/]index\.ts$/ }, async () => {
      const page = await bundlePage();
      inputs.push(...page.inputs);
      return { contents: page.code, loader: 'js' };
    });
  },
});
