import { mkdirSync, readdirSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from '@jest/globals';
import { publint } from 'publint';
import { formatMessage } from 'publint/utils';
import { manifestIn, published, read, runIn, scratch, tarballOf, TARBALLS } from './workspace.fixture.ts';

const IMPORT =
  /(?:^import |^(?:import|export|\}) (?:.* )?from |[^\w.]import\()['"]((?:@[\w-]+\/)?\w[\w:.-]*)[^'"]*['"]/gm;

// A bundle is minified and its strings mention other packages, so it needs a stricter pattern.
const BUNDLED_IMPORT = /(?:^|[;}])import ?[\w$*{][\w$*{},\s]*from ?"([^"]+)"/gm;

const unpacked = scratch();

describe.each(published)('the tarball of $name', (manifest) => {
  const folder = join(unpacked, manifest.folder);
  let files;

  beforeAll(async () => {
    mkdirSync(folder, { recursive: true });
    await runIn(folder, ['tar', '-xzf', join(TARBALLS, tarballOf(manifest)), '--strip-components=1']);
    files = readdirSync(folder, { recursive: true });
  });

  test('passes publint, with warnings as errors', async () => {
    const { messages, pkg } = await publint({ pkgDir: folder, pack: false, level: 'warning', strict: true });
    expect(messages.map((message) => formatMessage(message, pkg, { color: false }))).toEqual([]);
  });

  test('has its README and licence, and no tests', () => {
    expect(files).toEqual(expect.arrayContaining(['README.md', 'LICENSE']));
    expect(files.filter((file) => /\.test\.|^dist\/.*\.fixture\./.test(file))).toEqual([]);
    expect(manifestIn(folder)).toMatchObject({ license: 'Apache-2.0', engines: { node: '>=20.19' } });
  });

  // npm hoists every package's dependencies, so in all other tests an undeclared import is found if a sibling declares it.
  test('depends on exactly what it imports', () => {
    const imported = files
      .filter((file) => /\.[jt]s$/.test(file))
      .flatMap((file) => [...read(folder, file).matchAll(manifest.bin ? BUNDLED_IMPORT : IMPORT)])
      .map(([, name]) => name)
      .filter((name) => !isBuiltin(name));
    expect([...new Set(imported)].sort()).toEqual(Object.keys(manifest.dependencies ?? {}).sort());
  });
});
