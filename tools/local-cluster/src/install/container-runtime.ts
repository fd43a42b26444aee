import { spawnSync } from 'node:child_process';
import { machine } from 'node:os';
import { dirname, join } from 'node:path';
import type { StartOptions } from '../cluster.ts';
import { SetupError } from '../setup-error.ts';
import { unpackDebianPackages } from './debian.ts';
import { findExecutables, pathDirectories } from './search-path.ts';

const BIN = ['/usr/sbin', '/usr/bin', '/sbin', '/bin'];
const CNI = ['/usr/lib/cni', '/usr/libexec/cni', '/opt/cni/bin'];

/** The parts of a node that conda-forge does not have. */
export interface ContainerRuntime {
  /** Statically linked, so it runs in an empty image. */
  readonly busybox: string;
  readonly cniDirectory: string;
  /** Set when iptables came from the cache, where nothing has linked the usual names to it. */
  readonly xtables: string | undefined;
  /** With these variables, containerd, ctr, runc and iptables are found and can load their libraries. */
  readonly env: {
    readonly PATH: string;
    readonly LD_LIBRARY_PATH?: string;
    readonly XTABLES_LIBDIR?: string;
  };
}

function locate(programs: readonly string[], plugins: readonly string[]) {
  const find = (name: string) => findExecutables(name, programs)[0];
  return {
    containerd: find('ctr') && find('containerd'),
    runc: find('runc'),
    'containernetworking-plugins': findExecutables('bridge', plugins)[0],
    'busybox-static': findExecutables('busybox', programs).find(
      (path) => spawnSync('ldd', [path]).status !== 0,
    ),
    iptables: find('iptables') ?? find('xtables-nft-multi'),
  };
}

const absent = (found: ReturnType<typeof locate>) =>
  Object.entries(found).flatMap(([name, path]) => (path ? [] : [name]));

/** Uses the programs that this machine has, and unpacks the missing ones into the cache. */
export async function findContainerRuntime(options: StartOptions): Promise<ContainerRuntime> {
  const system = [...new Set([...pathDirectories(), ...BIN])];
  const missing = absent(locate(system, CNI));
  const root = missing.length > 0 ? await unpackDebianPackages(missing, options) : undefined;
  const cached = (folders: readonly string[]) => (root ? folders.map((folder) => join(root, folder)) : []);

  const programs = [...system, ...cached(BIN)];
  const found = locate(programs, [...CNI, ...cached(CNI)]);
  const { 'busybox-static': busybox, 'containernetworking-plugins': bridge, iptables } = found;
  if (!busybox || !bridge || absent(found).length > 0) {
    throw new SetupError(`Install ${absent(found)[0]}: the full node needs it.`);
  }
  const libraries = cached([`/usr/lib/${machine()}-linux-gnu`, `/lib/${machine()}-linux-gnu`]);
  const xtables = missing.includes('iptables') ? iptables : undefined;
  return {
    busybox,
    cniDirectory: dirname(bridge),
    xtables,
    env: {
      PATH: programs.join(':'),
      ...(root && { LD_LIBRARY_PATH: libraries.join(':') }),
      ...(xtables && { XTABLES_LIBDIR: libraries.map((folder) => join(folder, 'xtables')).join(':') }),
    },
  };
}
