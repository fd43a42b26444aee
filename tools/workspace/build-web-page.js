// Writes the `dist` of packages/web-page, for its tarball. The plugin's bundle does not read it.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { replaceFile } from './stamps.js';
import { bundlePage, PAGE } from './web-page-bundle.js';

replaceFile(join(PAGE, 'dist/index.js'), (await bundlePage()).code);
replaceFile(join(PAGE, 'dist/index.d.ts'), readFileSync(join(PAGE, 'src/index.ts')));
