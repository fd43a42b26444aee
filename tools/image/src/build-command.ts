import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import type { Command } from '@muster/local-cluster';

/** The apps that are written in TypeScript, and run in Muster's own Deployments. */
export const APPS = ['training-operator', 'trainjob-operator', 'rss-operator', 'webhook-server'] as const;
/** This app is written in Go, and runs in jobs' pods. */
export const WRAPPER = 'restart-wrapper';
export const IMAGES = [...APPS, WRAPPER] as const;
export const RUNTIMES = ['node', 'deno'] as const;
/** Also the chart's default. It names no public registry, so a node cannot pull someone else's image by mistake. */
export const DEFAULT_REGISTRY = 'localhost/muster';

export type App = (typeof APPS)[number];
export type ImageName = (typeof IMAGES)[number];
export type Runtime = (typeof RUNTIMES)[number];

export interface ImageOptions {
  readonly app: ImageName;
  /** For the wrapper it changes only the default tag, because the chart gives every image the same one. */
  readonly runtime: Runtime;
  /** The Dockerfile's own when left out. */
  readonly base?: string | undefined;
  readonly registry?: string | undefined;
  /** By default the app's version, with `-deno` for that runtime. */
  readonly tag?: string | undefined;
  /** One, or several with commas between them. */
  readonly platform?: string | undefined;
}

/** The flags with which an app's image starts Node. */
export function nodeFlagsOf(app: App): string[] {
  if (app !== 'training-operator' && app !== 'trainjob-operator') return [];
  const youngMiB = app === 'training-operator' ? 8 : 4;
  return [`--max-semi-space-size=${youngMiB}`, '--no-parallel-scavenge', '--heap-growing-percent=20'];
}

export const inCheckout = (path: string): string =>
  fileURLToPath(new URL(`../../../${path}`, import.meta.url));

export const contextOf = (app: ImageName): string => inCheckout(`apps/${app}/dist`);

function versionOf(app: ImageName): string {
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
  if (app === WRAPPER) return app;
  if (runtime === 'deno') return `deno-${app}`;
  return nodeFlagsOf(app).length === 0 ? 'node' : `node-${app}`;
}

/** For several platforms, Podman and buildah must be asked for a manifest list. Docker makes one by itself. */
export function needsManifestList(engine: Command, { platform = '' }: ImageOptions): boolean {
  return platform.includes(',') && engine.at(-1) !== 'docker';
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
    `--${needsManifestList(engine, image) ? 'manifest' : 'tag'}=${referenceOf(image)}`,
    ...Object.entries(labels).map(([key, value]) => `--label=org.opencontainers.image.${key}=${value}`),
    ...(base && app !== WRAPPER ? [`--build-arg=${runtime.toUpperCase()}_BASE=${base}`] : []),
    ...(platform ? [`--platform=${platform}`] : []),
    contextOf(app),
  ];
}

export function pushCommand(engine: Command, image: ImageOptions): Command {
  const reference = referenceOf(image);
  return needsManifestList(engine, image)
    ? [...engine, 'manifest', 'push', '--all', reference, `docker://${reference}`]
    : [...engine, 'push', reference];
}
