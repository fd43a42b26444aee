import { createHash } from 'node:crypto';
import { chmodSync, mkdirSync, realpathSync } from 'node:fs';
import { basename } from 'node:path';
import { run } from '../process/run.ts';
import type { Namespaces } from './namespaces.ts';

/** A folder on the node's tmpfs that every container sees, with whatever is mounted in it by then. */
export const SHARES = { onNode: '/run/shared', inContainers: '/shared' } as const;

export type Share = (path: string, options?: { readonly writable?: boolean }) => Promise<string>;

const MOUNT = `if [ -d "$1" ]; then mkdir "$2"; else : >"$2"; fi && mount --bind -o "$3" "$1" "$2"`;

export function sharing(node: Namespaces): Share {
  const mounts = new Map<string, Promise<unknown>>();
  return async (path, { writable = false } = {}) => {
    if (writable) {
      mkdirSync(path, { recursive: true });
      // Pods run as any user.
      chmodSync(path, 0o1777);
    }
    const [source, mode] = [realpathSync(path), writable ? 'rw' : 'ro'];
    const name = `${basename(source)}-${createHash('sha256')
      .update(mode + source)
      .digest('hex')
      .slice(0, 8)}`;
    if (!mounts.has(name))
      mounts.set(name, run(node.inside(['sh', '-c', MOUNT, 'sh', source, `${SHARES.onNode}/${name}`, mode])));
    await mounts.get(name);
    return `${SHARES.inContainers}/${name}`;
  };
}
