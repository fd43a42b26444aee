import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { APPS } from '@muster/image';
import { parse } from 'yaml';
import { GENERATED } from './generated-files.ts';
import { CHART } from './helm.ts';
import { values } from './values.ts';

const read = (path: string) => readFile(join(CHART, path), 'utf8');

test.each(Object.entries(GENERATED))('%s is up to date', async (path, content) => {
  // The files are large, so a failure names the fix instead of printing a diff.
  const verdict =
    (await read(path)) === (await content()) ? 'current' : 'run: npm run generate -w tools/chart';
  expect(verdict).toBe('current');
});

test('values.yaml has every key of the schema', async () => {
  expect(values.safeParse(parse(await read('values.yaml'))).error).toBeUndefined();
});

test("the chart's default tag is each app's version", async () => {
  const { appVersion } = parse(await read('Chart.yaml'));
  for (const app of APPS)
    expect(JSON.parse(await read(`../../apps/${app}/package.json`)).version).toBe(appVersion);
});
