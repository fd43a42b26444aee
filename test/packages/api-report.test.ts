import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { read, ROOT, runIn, scratch } from './workspace.fixture.ts';

const report = (...args) => runIn(ROOT, [process.execPath, 'tools/workspace/api-report.js', ...args]);

test('the committed report of each package is its public API', async () => {
  await expect(report('--check')).resolves.toBe('');
});

const folder = scratch();

function build(file, text, types = 'Top') {
  mkdirSync(join(folder, 'dist'), { recursive: true });
  const exports = { '.': { types: './dist/index.d.ts' }, './types': { types: './dist/types.d.ts' } };
  const manifest = { name: 'toy', type: 'module', exports };
  writeFileSync(join(folder, 'dist/types.d.ts'), `export type { ${types} } from './${file}.ts';`);
  writeFileSync(join(folder, 'package.json'), JSON.stringify(manifest));
  writeFileSync(join(folder, 'dist/index.d.ts'), `export { spin } from './${file}.ts';`);
  writeFileSync(join(folder, `dist/${file}.d.ts`), `${text}\nexport declare function spin(top: Top): void;`);
}

test('a change that users can see fails the check, also in a subpath, and no other does', async () => {
  build('top', 'export interface Top { speed: number }');
  await report(folder);
  const written = read(folder, 'api.generated.txt');

  build('moved', 'export type Inner = 1;\n/** A comment. */\nexport interface Top { speed: string }');
  const refusal = await report('--check', folder).catch(({ stderr }) => stderr);
  expect(refusal.split('\n')).toEqual([
    'The API of toy has changed. If that is meant, run: npm run api',
    '- interface Top { speed: number; }',
    '+ interface Top { speed: string; }',
  ]);
  expect(read(folder, 'api.generated.txt')).toBe(written);
});

test('a type that no entry point exports is refused, also inside another type, and a value under typeof is not', async () => {
  const text =
    'declare const rate: 1;\nexport interface Axis {}\nexport interface Top { axis: Axis; rate: typeof rate }';
  build('top', text);
  await expect(report(folder)).rejects.toMatchObject({
    stderr: 'toy has types in its public signatures that cannot be imported. Export them: Axis',
  });
  expect(read(folder, 'api.generated.txt')).toContain('const rate: 1;');

  build('top', text, 'Axis, Top');
  await expect(report(folder)).resolves.toContain('Rewrote');
});
