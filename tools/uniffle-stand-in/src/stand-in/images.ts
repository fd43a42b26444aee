import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { NodeCluster } from '@muster/local-cluster';
import { build } from 'esbuild';
import type { Release } from '../release.ts';
import type { Uniffle } from '../uniffle.ts';
import { startApplication } from './application.ts';

/** Where the servers on this node write, for `readServerRuns` and `runsThatLostData`. */
export function runLogDirectory(node: Pick<NodeCluster, 'directory'>): string {
  return join(node.directory, 'uniffle-run-log');
}

export function standIn(release: Release = '0.10'): Uniffle {
  return {
    description: `a stand-in for Uniffle ${release}`,
    startApplication,
    async provideImages(node, names, { registers = true } = {}) {
      const script = '/opt/uniffle-stand-in.mjs';
      await node.provideCustomImage(names, {
        files: { [script]: await bundle() },
        librariesOf: [process.execPath],
        env: {
          STAND_IN_RELEASE: release,
          STAND_IN_REGISTERS: String(registers),
          STAND_IN_RUN_LOG: await node.share(runLogDirectory(node), { writable: true }),
        },
        entrypoint: [
          await node.share(process.execPath),
          '--max-semi-space-size=1',
          '--v8-pool-size=1',
          script,
        ],
      });
    },
  };
}

async function bundle(): Promise<string> {
  const { outputFiles } = await build({
    entryPoints: [fileURLToPath(new URL('main.ts', import.meta.url))],
    bundle: true,
    platform: 'node',
    format: 'esm',
    target: 'node20',
    write: false,
  });
  return outputFiles.map(({ text }) => text).join('');
}
