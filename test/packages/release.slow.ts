import { cpSync, existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { beforeAll, expect, jest, test } from '@jest/globals';
import { manifestIn, published, read, ROOT, runIn, scratch, tarballOf } from './workspace.fixture.ts';

jest.setTimeout(1_800_000);

const VERSION = '9.1.0';
const [repository, elsewhere] = [scratch(), scratch()];

// A repository of its own, with the checkout's uncommitted changes and without its tags and remotes.
beforeAll(async () => {
  const files = await runIn(ROOT, ['git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard']);
  for (const file of files.split('\0').filter((each) => each && existsSync(join(ROOT, each))))
    cpSync(join(ROOT, file), join(repository, file));
  for (const args of [
    ['init', '--initial-branch=main'],
    ['config', 'user.name', 'Test'],
    ['config', 'user.email', 'test@example.com'],
    ['add', '.'],
    ['commit', '--message=Everything'],
  ])
    await runIn(repository, ['git', ...args]);
});

test('npx runs the command line from a git URL', async () => {
  const url = `git+${pathToFileURL(repository)}`;
  const crds = await runIn(elsewhere, ['npx', '--yes', url, 'crds']);
  expect(crds).toContain('name: pytorchjobs.kubeflow.org');
});

test('a release versions, tags and packs every package, and its command line installs globally', async () => {
  await runIn(repository, ['npm', 'run', 'setup']);
  // Offline, so that a publish, were one ever tried, would fail.
  await runIn(repository, ['npm', 'run', 'release', '--', VERSION], { npm_config_offline: 'true' });

  const tarballs = join(repository, 'dist', VERSION);
  expect(readdirSync(tarballs).sort()).toEqual(
    published.map(({ name }) => tarballOf({ name, version: VERSION })).sort(),
  );
  const ranges = published
    .flatMap(({ folder }) => Object.entries(manifestIn(repository, folder).dependencies ?? {}))
    .filter(([name]) => name.startsWith('@muster/'));
  expect(new Set(ranges.map(([, range]) => range))).toEqual(new Set([`^${VERSION}`]));
  for (const file of [
    'tools/chart/Chart.yaml',
    'tools/chart/plain/kustomization.yaml',
    'tools/chart/plain/muster.generated.yaml',
    'packages/training-job-controller/src/settings.ts',
  ])
    expect(read(repository, file)).toBe(read(ROOT, file).replaceAll(published[0].version, VERSION));
  expect(await runIn(repository, ['git', 'tag'])).toBe(`v${VERSION}\n`);
  expect(await runIn(repository, ['git', 'status', '--short'])).toBe('');
  // It fails if the lockfile, or a private project's range, was left behind.
  await runIn(repository, ['npm', 'ci', '--dry-run', '--offline', '--ignore-scripts']);

  const tarball = join(tarballs, `muster-kubectl-muster-${VERSION}.tgz`);
  await runIn(elsewhere, ['npm', 'install', '--global', '--prefix', elsewhere, tarball]);
  expect(await runIn(elsewhere, [join(elsewhere, 'bin/kubectl-muster'), '--version'])).toContain(VERSION);
});
