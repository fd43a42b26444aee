import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { spawnChild } from '@muster/local-cluster';
import { BenchError } from '../bench-error.ts';
import type { Results } from '../report/results.ts';
import type { Part, Settings } from '../scenarios/scenario.ts';

const PROGRAM = fileURLToPath(new URL('own-network-process.ts', import.meta.url));

/** A user namespace lets anyone create a network namespace. Root needs none, and would lose access to others' files in it. */
const unshare = () => ['--net', ...(process.getuid?.() === 0 ? [] : ['--map-root-user'])];

export interface IsolatedPart extends Part {
  readonly inThisNetwork: Part;
}

/**
 * Runs a part, with its control planes and all its contenders, in a network namespace that has only a loopback. This is
 * for a contender that listens on every address. Isolating that one alone would put a relay in the way of its requests.
 */
export function inOwnNetwork(part: Part, isNeeded: (settings: Settings) => boolean): IsolatedPart {
  return {
    name: part.name,
    inThisNetwork: part,
    async run(settings, signal) {
      if (!isNeeded(settings)) return part.run(settings, signal);
      signal.throwIfAborted();
      const { child, exited, kill } = spawnChild(
        [
          'unshare',
          ...unshare(),
          ...['/bin/sh', '-c', 'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@"', 'sh'],
          ...[process.execPath, ...process.execArgv, PROGRAM, part.name, JSON.stringify(settings)],
        ],
        { env: process.env, stdio: ['ignore', 'pipe', process.stderr.fd] },
      );
      signal.addEventListener('abort', kill);
      const [output, { code }] = await Promise.all([text(child.stdout as Readable), exited]);
      signal.removeEventListener('abort', kill);
      signal.throwIfAborted();
      if (code !== 0)
        throw new BenchError(`${part.name} failed in its network namespace, for the reason above.`);
      return JSON.parse(output) as Results[];
    },
  };
}
