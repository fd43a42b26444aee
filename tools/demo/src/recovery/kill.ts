import { readdirSync, readFileSync } from 'node:fs';
import { SetupError } from '@muster/local-cluster';
import type { Pod } from '@muster/kubernetes-api/core/v1';

/** Kills a pod's first container as the kernel would: from outside, and with no word to Kubernetes. */
export function killContainer({ metadata, status }: Pod): void {
  const id = /[0-9a-f]{64}$/.exec(status?.containerStatuses?.[0]?.containerID ?? '')?.[0];
  // The container's cgroup is named for its id, so no other process can match.
  const pids = id
    ? readdirSync('/proc').filter((pid) => /^\d+$/.test(pid) && cgroupsOf(pid).includes(id))
    : [];
  if (pids.length === 0) throw new SetupError(`Pod ${metadata?.name} has no process to kill.`);
  for (const pid of pids) process.kill(Number(pid), 'SIGKILL');
}

function cgroupsOf(pid: string): string {
  try {
    return readFileSync(`/proc/${pid}/cgroup`, 'utf8');
  } catch {
    // It has ended since the listing.
    return '';
  }
}
