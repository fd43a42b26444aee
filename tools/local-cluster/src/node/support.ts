import { spawnSync } from 'node:child_process';
import { accessSync, constants } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname } from 'node:path';
import { cacheDirectory } from '../install/cache.ts';
import { delegationProblem, placeNode, readHierarchies } from './cgroups.ts';

export type NodeSupport =
  | { readonly supported: true }
  | { readonly supported: false; readonly reason: string; readonly remedy: string };

const PRIVILEGED = 'run it as root on a Linux machine or virtual machine, outside any container';

/** Whether the full node can run here. It installs nothing and leaves nothing behind. */
export function nodeSupport(): NodeSupport {
  const no = (reason: string, remedy = PRIVILEGED): NodeSupport => ({ supported: false, reason, remedy });
  if (process.platform !== 'linux') return no('containers need Linux');
  if (process.getuid?.() !== 0)
    return no('containers need root', 'run it as root, such as with sudo env "PATH=$PATH"');

  const trial = spawnSync('unshare', ['--net', '--mount', '--pid', '--cgroup', '--fork', 'true'], {
    encoding: 'utf8',
  });
  if (trial.error) return no('there is no unshare command', 'install util-linux');
  if (trial.status !== 0) return no(`namespaces cannot be made (${trial.stderr.trim()})`);

  const covered = [cacheDirectory(), tmpdir()].find((path) =>
    /^\/(run|var\/lib|var\/log|var\/run)(\/|$)/.test(path),
  );
  if (covered)
    return no(`the node mounts its own folder over ${covered}`, 'set MUSTER_CACHE_DIR and TMPDIR elsewhere');

  const placements = placeNode(readHierarchies(), 'trial');
  if (placements.length === 0) return no('no cgroup file system is mounted');
  for (const placement of placements) {
    const problem = isWritable(dirname(placement.root))
      ? delegationProblem(placement)
      : `${placement.hierarchy.mountPoint} is read-only`;
    if (problem) return no(problem);
  }
  return { supported: true };
}

function isWritable(path: string): boolean {
  try {
    accessSync(path, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}
