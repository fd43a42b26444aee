import { readdirSync, readFileSync } from 'node:fs';
import { SetupError } from '@muster/local-cluster';
import type { Pod } from '@muster/kubernetes-api/core/v1';

/** Kills the Python in a pod's first container as the kernel would: from outside, and with no word to Kubernetes. */
export function killRank({ metadata, status }: Pod): void {
  const id = /[0-9a-f]{64}$/.exec(status?.containerStatuses?.[0]?.containerID ?? '')?.[0];
  // The container's cgroup is named for its id, so no other process can match.
  const isRank = (pid: string): boolean =>
    id !== undefined &&
    /^\d+$/.test(pid) &&
    read(pid, 'cgroup').includes(id) &&
    read(pid, 'comm').startsWith('python');
  const pids = readdirSync('/proc').filter(isRank);
  if (pids.length === 0) throw new SetupError(`Pod ${metadata?.name} has no process to kill.`);
  for (const pid of pids) process.kill(Number(pid), 'SIGKILL');
}

function read(pid: string, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch {
    // It has ended since the listing.
    return '';
  }
}
