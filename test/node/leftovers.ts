import { existsSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { basename, join } from 'node:path';

const orNothing = (read: () => string) => {
  try {
    return read();
  } catch {
    return '';
  }
};

const pids = () => readdirSync('/proc').filter((name) => /^\d+$/.test(name));

/**
 * Records the processes, cgroups and mounts of the running node with this directory. The returned function lists those
 * that still exist. Its Linux namespaces need no check: they are unnamed, so they end with their last process.
 */
export function trackLeftovers(directory: string): () => string[] {
  const name = basename(directory);
  const file = (pid: string, name: string) => orNothing(() => readFileSync(`/proc/${pid}/${name}`, 'utf8'));
  const network = (pid: string) => orNothing(() => readlinkSync(`/proc/${pid}/ns/net`));
  const startedAt = (pid: string) => file(pid, 'stat').split(') ').at(-1)?.split(' ')[19];

  // Namespace numbers and pids are reused, so a process is identified by its start time too.
  const networks = new Set(
    pids()
      .filter((pid) => file(pid, 'cgroup').includes(name))
      .map(network),
  );
  networks.delete(network('self'));
  networks.delete('');
  const members = new Map(
    pids()
      .filter((pid) => networks.has(network(pid)))
      .map((pid) => [pid, startedAt(pid)]),
  );
  const cgroups = readFileSync(join(directory, 'node/roots'), 'utf8').trim().split('\n');

  return () => [
    ...pids()
      .filter(
        (pid) =>
          file(pid, 'cmdline').includes(name) ||
          (members.has(pid) && members.get(pid) === startedAt(pid) && network(pid)),
      )
      .map((pid) => `process ${file(pid, 'cmdline').replaceAll('\0', ' ')}`),
    ...[...cgroups, directory].filter((path) => existsSync(path)),
    ...file('self', 'mountinfo')
      .split('\n')
      .filter((line) => line.includes(name)),
  ];
}
