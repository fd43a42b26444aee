import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import type { Command } from '@muster/local-cluster';

export const APPS = ['training-operator', 'rss-operator', 'webhook-server'] as const;
export const RUNTIMES = ['node', 'deno'] as const;
/** Also the chart's default. No node can pull a stranger's image under this name. */
export const DEFAULT_REGISTRY = 'localhost/muster';

export type App = (typeof APPS)[number];
export type Runtime = (typeof RUNTIMES)[number];

export interface Recipe {
  readonly app: App;
  readonly runtime: Runtime;
  /** The Dockerfile's own when left out. */
  readonly base?: string | undefined;
  readonly registry?: string | undefined;
  /** By default the app's version, with `-deno` for that runtime. */
  readonly tag?: string | undefined;
  readonly platform?: string | undefined;
}

export const inCheckout = (path: string): string =>
  fileURLToPath(new URL(`../../../${path}`, import.meta.url));

export const contextOf = (app: App): string => inCheckout(`apps/${app}/dist`);

function versionOf(app: App): string {
  return (JSON.parse(readFileSync(inCheckout(`apps/${app}/package.json`), 'utf8')) as { version: string })
    .version;
}

export function tagOf({ app, runtime, tag }: Recipe): string {
  return tag ?? `${versionOf(app)}${runtime === 'deno' ? '-deno' : ''}`;
}

export function referenceOf(recipe: Recipe): string {
  return `${recipe.registry ?? DEFAULT_REGISTRY}/${recipe.app}:${tagOf(recipe)}`;
}

/** Docker, Podman and buildah all take these arguments. */
export function buildCommand(engine: Command, recipe: Recipe): Command {
  const { app, runtime, base, platform } = recipe;
  const labels = { title: app, version: versionOf(app), licenses: 'Apache-2.0' };
  return [
    ...engine,
    'build',
    `--file=${inCheckout('tools/image/Dockerfile')}`,
    `--target=${runtime === 'deno' ? `deno-${app}` : 'node'}`,
    `--tag=${referenceOf(recipe)}`,
    ...Object.entries(labels).map(([key, value]) => `--label=org.opencontainers.image.${key}=${value}`),
    ...(base ? [`--build-arg=${runtime.toUpperCase()}_BASE=${base}`] : []),
    ...(platform ? [`--platform=${platform}`] : []),
    contextOf(app),
  ];
}
