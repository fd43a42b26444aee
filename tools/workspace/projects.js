import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../../', import.meta.url));

const manifestIn = (folder) => JSON.parse(readFileSync(join(ROOT, folder, 'package.json'), 'utf8'));

/** Every npm workspace, with its folder from the root. */
export const projects = manifestIn('.')
  .workspaces.map((pattern) => pattern.replace('/*', ''))
  .flatMap((group) => readdirSync(join(ROOT, group)).map((name) => `${group}/${name}`))
  .filter((folder) => existsSync(join(ROOT, folder, 'package.json')))
  .map((folder) => ({ folder, manifest: manifestIn(folder) }));

export const published = projects.filter(({ manifest }) => !manifest.private);

/** The published projects that can be imported, which leaves out the apps. */
export const libraries = published.filter(({ manifest }) => manifest.exports);

/** The published projects that are programs. */
export const apps = published.filter(({ manifest }) => manifest.bin);
