// Packs every published project once, for all test files.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export default function setup() {
  const folder = mkdtempSync(join(tmpdir(), 'muster-tarballs-'));
  process.once('exit', () => rmSync(folder, { recursive: true, force: true }));
  // Under `npm test -w`, npm's variables would point the nested npm at this one project.
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('npm_')));
  const script = fileURLToPath(new URL('../../tools/workspace/pack.js', import.meta.url));
  execFileSync(process.execPath, [script, '--into', folder], { env });
  process.env.MUSTER_TARBALLS = folder;
}
