import { relative, resolve } from 'node:path';
import { BUNDLE_OPTIONS } from './bundle-options.js';
import { ROOT } from './projects.js';
import { buildIfChanged, replaceFile } from './stamps.js';
import { inlinePage } from './web-page-bundle.js';

/** Bundles `entry` into `output`, unless that is up to date. `options` are esbuild's. */
export function bundleIfChanged(entry, output, options = {}) {
  return buildIfChanged(relative(ROOT, output), async () => {
    const { build } = await import('esbuild');
    const inputs = [];
    const { outputFiles, metafile } = await build({
      ...BUNDLE_OPTIONS,
      ...options,
      plugins: [inlinePage(inputs), ...(options.plugins ?? [])],
      absWorkingDir: ROOT,
      entryPoints: [entry],
      write: false,
      metafile: true,
    });
    replaceFile(output, outputFiles[0].contents, 0o755);
    inputs.push(...Object.keys(metafile.inputs).map((path) => resolve(ROOT, path)));
    return { inputs, outputs: [output] };
  });
}
