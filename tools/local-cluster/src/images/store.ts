import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { prefixOf } from '../install/conda.ts';
import { HOST_ARCHITECTURE, RESTART_WRAPPER_REPOSITORY } from '../muster/restart-wrapper.ts';
import { NODE_PORTS } from '../node/network.ts';
import type { ProcessScope } from '../process/process-scope.ts';
import type { Command } from '../process/spawn-child.ts';
import {
  type CustomContent,
  customLayer,
  type LayerSources,
  type LayerName,
  LAYERS,
  pack,
  program,
} from './layers.ts';
import { repositoryOf, tagOf } from './reference.ts';
import { sshLayer } from './ssh.ts';
import type { StandIn } from './stand-ins.ts';

const OCI = 'application/vnd.oci.image';

interface Descriptor {
  readonly mediaType: string;
  readonly digest: string;
  readonly size: number;
}

export interface CustomImage extends CustomContent {
  readonly env?: Readonly<Record<string, string>>;
  readonly entrypoint?: readonly string[];
  readonly cmd?: readonly string[];
}

/**
 * Builds OCI images into the folder that `registry.js` serves. Importing them into containerd would not do:
 * for a name without a tag, such as `busybox`, the kubelet pulls the image even when the node has it.
 */
export class ImageStore {
  readonly serverCommand: Command;
  readonly #scope: ProcessScope;
  readonly #sources: LayerSources;
  readonly #layers = new Map<LayerName, Promise<Descriptor>>();

  constructor(scope: ProcessScope, sources: LayerSources) {
    this.#scope = scope;
    this.#sources = sources;
    mkdirSync(scope.path('images/blobs'), { recursive: true });
    const server = fileURLToPath(new URL('registry.js', import.meta.url));
    this.serverCommand = [process.execPath, server, scope.path('images'), String(NODE_PORTS.registry)];
  }

  async add({
    name,
    layers: extra = [],
    environment,
    hasSsh,
    sshPort,
    entrypoint,
    cmd = ['/bin/sh'],
  }: StandIn): Promise<void> {
    const layers = await Promise.all([this.#layer('busybox'), ...extra.map((layer) => this.#layer(layer))]);
    const path = [...(environment ? [`${prefixOf(environment)}/bin`] : []), '/usr/bin', '/bin'].join(':');
    if (hasSsh) layers.push(this.#blob(`${OCI}.layer.v1.tar`, await sshLayer(path, sshPort)));
    this.#publish(repositoryOf(name), layers, {
      Env: [`PATH=${path}`],
      Entrypoint: entrypoint,
      Cmd: cmd,
      Labels: { 'muster/stands-in-for': name },
    });
  }

  async addCustom(names: readonly string[], image: CustomImage): Promise<void> {
    const { env, entrypoint, cmd, user } = image;
    const own = this.#blob(`${OCI}.layer.v1.tar`, await customLayer(image));
    const layers = [await this.#layer('busybox'), await this.#layer('system'), own];
    const Env = Object.entries({ PATH: '/usr/bin:/bin', ...env }).map(([name, value]) => `${name}=${value}`);
    for (const name of names) {
      // The label gives each name a digest of its own, so a pod's status reports the name that it asked for.
      const Labels = { 'muster/stands-in-for': name };
      const settings = { Env, Entrypoint: entrypoint, Cmd: cmd, User: user?.toString(), Labels };
      this.#publish(`${repositoryOf(name)}:${tagOf(name)}`, layers, settings);
    }
  }

  /** Like the image of `tools/image/Dockerfile`, it holds that program and nothing else. Any tag finds it. */
  async addRestartWrapper(path: string): Promise<void> {
    const layer = this.#blob(`${OCI}.layer.v1.tar`, await pack([await program(path, '/restart-wrapper')]));
    this.#publish(RESTART_WRAPPER_REPOSITORY, [layer], {
      Entrypoint: ['/restart-wrapper'],
      User: '65532:65532',
    });
  }

  /** `entry` is a repository, with or without a tag. */
  #publish(entry: string, layers: readonly Descriptor[], settings: object): void {
    const config = this.#json(`${OCI}.config.v1+json`, {
      os: 'linux',
      architecture: HOST_ARCHITECTURE,
      config: settings,
      rootfs: { type: 'layers', diff_ids: layers.map(({ digest }) => digest) },
    });
    const mediaType = `${OCI}.manifest.v1+json`;
    const manifest = this.#json(mediaType, { schemaVersion: 2, mediaType, config, layers });

    this.#scope.write(`images/repositories/${encodeURIComponent(entry)}`, manifest.digest);
    // With this as the host's only server, containerd never tries the real one.
    const hosts = `server = "http://127.0.0.1:${NODE_PORTS.registry}"\n[host]\n`;
    this.#scope.write(`images/hosts/${entry.split('/')[0]}/hosts.toml`, hosts);
  }

  #layer(name: LayerName): Promise<Descriptor> {
    const layer =
      this.#layers.get(name) ??
      LAYERS[name](this.#sources).then((tar) => this.#blob(`${OCI}.layer.v1.tar`, tar));
    this.#layers.set(name, layer);
    return layer;
  }

  #json(mediaType: string, value: object): Descriptor {
    return this.#blob(mediaType, Buffer.from(JSON.stringify(value)));
  }

  #blob(mediaType: string, content: Buffer): Descriptor {
    const digest = `sha256:${createHash('sha256').update(content).digest('hex')}`;
    const file = this.#scope.path('images/blobs', digest);
    // Images share layers, and writing a blob again would truncate it under a pull that is reading it.
    if (!existsSync(file)) writeFileSync(file, content);
    return { mediaType, digest, size: content.length };
  }
}
