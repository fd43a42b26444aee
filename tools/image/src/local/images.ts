import { mkdir, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { appCommand, type Command, findTool, NODE_PORTS, type NodeCluster } from '@muster/local-cluster';
import {
  APPS,
  buildCommand,
  DEFAULT_REGISTRY,
  type ImageName,
  IMAGES,
  inCheckout,
  referenceOf,
  type Runtime,
  tagOf,
  WRAPPER,
} from '../build-command.ts';
import { fillWrapperContext } from '../wrapper-context.ts';

const REGISTRY = `127.0.0.1:${NODE_PORTS.registry}`;

/** The chart's value `image`. */
export interface ImageValues {
  readonly registry: string;
  readonly tag: string;
}

/** Runs buildah inside the local node, where it has no network route out. Its storage is deleted with the node. */
export interface Builder {
  /** A prefix for a command, which sets PATH and the configuration so that `buildah` means this builder. */
  readonly env: Command;
  /** Makes an image that has this runtime on its PATH, and resolves to its name. */
  base(runtime: Runtime): Promise<string>;
  /** Loads a built image into the node's containerd. */
  load(reference: string): Promise<void>;
}

export async function builderOn(node: NodeCluster): Promise<Builder> {
  const buildah = await findTool('buildah');
  const home = join(node.directory, 'buildah');
  const settings = join(home, '.config/containers');
  await mkdir(settings, { recursive: true });
  const files = {
    // buildah looks for it even when no step runs a program.
    'containers.conf': `[engine]\nhelper_binaries_dir = [${JSON.stringify(dirname(await findTool('netavark')))}]\n`,
    'policy.json': JSON.stringify({ default: [{ type: 'insecureAcceptAnything' }] }),
    'registries.conf': `[[registry]]\nlocation = "${REGISTRY}"\ninsecure = true\n`,
    'storage.conf': `[storage]\ndriver = "vfs"\ngraphroot = "${home}/storage"\nrunroot = "/run/buildah"\n`,
  };
  for (const [name, content] of Object.entries(files)) await writeFile(join(settings, name), content);
  const env: Command = [
    'env',
    `HOME=${home}`,
    `PATH=${dirname(buildah)}:/usr/bin:/bin`,
    `CONTAINERS_CONF=${settings}/containers.conf`,
    `CONTAINERS_REGISTRIES_CONF=${settings}/registries.conf`,
    `CONTAINERS_STORAGE_CONF=${settings}/storage.conf`,
  ];

  return {
    env,
    async base(runtime) {
      const name = `localhost/${runtime}-base:1`;
      // The runtime is mounted into the container, because packing it into the image would take longer than the
      // whole build.
      const program =
        runtime === 'node'
          ? `${await node.share(dirname(dirname(await findTool('node24'))))}/bin/node`
          : await node.share(inCheckout('node_modules/deno/deno'));
      await node.provideCustomImage([name], {
        files: { [`/usr/bin/${runtime}`]: `#!/bin/sh\nexec ${program} "$@"\n` },
        librariesOf: runtime === 'deno' ? [inCheckout('node_modules/deno/deno')] : [],
        // conda-forge's Node looks for this where it was installed, which only root may read.
        env: { OPENSSL_CONF: '/dev/null' },
        entrypoint: [runtime],
      });
      return `${REGISTRY}/${name}`;
    },
    async load(reference) {
      const archive = join(home, `${basename(reference).replace(':', '-')}.tar`);
      await node.exec([
        ...env,
        'buildah',
        'push',
        '--disable-compression',
        reference,
        `oci-archive:${archive}:${reference}`,
      ]);
      await node.importImage(archive);
      await rm(archive);
    },
  };
}

/** Builds the real Dockerfile from the built apps, on a base made here, and loads the images into the node. */
export async function provideAppImages(
  node: NodeCluster,
  {
    runtime = 'node',
    apps = IMAGES,
  }: { readonly runtime?: Runtime; readonly apps?: readonly ImageName[] } = {},
): Promise<ImageValues> {
  // Throws for an app that is not built, before any work is done.
  for (const app of apps) await (app === WRAPPER ? fillWrapperContext() : appCommand(app));
  const builder = await builderOn(node);
  const base = await builder.base(runtime);
  for (const app of apps) {
    await node.exec(buildCommand([...builder.env, 'buildah'], { app, runtime, base }));
    await builder.load(referenceOf({ app, runtime }));
  }
  return { registry: DEFAULT_REGISTRY, tag: tagOf({ app: APPS[0], runtime }) };
}
