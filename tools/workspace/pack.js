// `pack.js [--into FOLDER] [PROJECT...]` packs built projects, by default all published ones into `dist/<version>`.
import { execFileSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { published, ROOT } from './projects.js';

const { values, positionals } = parseArgs({ options: { into: { type: 'string' } }, allowPositionals: true });
const folders = positionals.length > 0 ? positionals : published.map(({ folder }) => folder);
// All share one version. A folder for each keeps an older release out of `npm install *.tgz`.
const into = resolve(values.into ?? join(ROOT, 'dist', published[0].manifest.version));

mkdirSync(into, { recursive: true });
const names = execFileSync(
  'npm',
  [
    'pack',
    '--loglevel=error',
    '--pack-destination',
    into,
    ...folders.map((folder) => `--workspace=${folder}`),
  ],
  { cwd: ROOT, encoding: 'utf8' },
);
for (const name of names.trim().split('\n')) console.log(join(into, name));
