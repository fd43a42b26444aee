import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import type { Command } from '@muster/local-cluster';

export const APPS = ['training-operator', 'rss-operator', 'webhook-server'] as const;
export const RUNTIMES = ['node', 'deno'] as const;
/** Also the chart's default. It names no public registry, so a node cannot pull someone else's image by mistake. */
export const DEFAULT_REGISTRY = 'localhost/muster';

export type App = (typeof APPS)[number];
export type Runtime = (typeof RUNTIMES)[number];

export interface ImageOptions {
  readonly app: App;
  readonly runtime: Runtime;
  /** The Dockerfile's own when left out. */
  readonly base?: string | undefined;
  readonly registry?: string | undefined;
  /** By default the app's version, with `-deno` for that runtime. */
  readonly tag?: string | undefined;
  readonly platform?: string | undefined;
}

/** The flags with which an app's image starts Node. */
export function nodeFlagsOf(app: App): string[] {
  return app === 'training-operator'
    ? ['--max-semi-space-size=8', '--no-parallel-scavenge', '--heap-growing-percent=20']
    : [];
}

export const inCheckout = (path: string): string =>
  fileURLToPath(new URL(`../../../${path}`, import.meta.url));

export const contextOf = (app: App): string => inCheckout(`apps/${app}/dist`);

function versionOf(app: App): string {
  return (JSON.parse(readFileSync(inCheckout(`apps/${app}/package.json`), 'utf8')) as { version: string })
    .version;
}

export function tagOf({ app, runtime, tag }: ImageOptions): string {
  return tag ?? `${versionOf(app)}${runtime === 'deno' ? '-deno' : ''}`;
}

export function referenceOf(image: ImageOptions): string {
  return `${image.registry ?? DEFAULT_REGISTRY}/${image.app}:${tagOf(image)}`;
}

/** The Dockerfile's stage. Apps that start Node with no flags share one. */
export function stageOf({ app, runtime }: Pick<ImageOptions, 'app' | 'runtime'>): string {
  return runtime === 'node' && nodeFlagsOf(app).length === 0 ? 'node' : `${runtime}-${app}`;
}

/** Docker, Podman and buildah all take these arguments. */
export function buildCommand(engine: Command, image: ImageOptions): Command {
  const { app, runtime, base, platform } = image;
  const labels = { title: app, version: versionOf(app), licenses: 'Apache-2.0' };
  return [
    ...engine,
    'build',
    `--file=${inCheckout('tools/image/Dockerfile')}`,
    `--target=${stageOf(image)}`,
    `--tag=${referenceOf(image)}`,
    ...Object.entries(labels).map(([key, value]) => `--label=org.opencontainers.image.${key}=${value}`),
    ...(base ? [`--build-arg=${runtime.toUpperCase()}_BASE=${base}`] : []),
    ...(platform ? [`--platform=${platform}`] : []),
    contextOf(app),
  ];
}
