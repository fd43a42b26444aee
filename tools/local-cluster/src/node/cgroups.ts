import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** kubelet refuses to start on cgroup v2 without these. */
const CONTROLLERS = ['cpu', 'cpuset', 'memory', 'pids'];

/** For cgroup v1 and for v2. */
const DEFAULT_CPU_WEIGHTS = { 'cpu.shares': 1024, 'cpu.weight': 100 };
const WEIGHT_IN_PROCESSES = 4;

export interface Hierarchy {
  readonly mountPoint: string;
  readonly type: 'cgroup' | 'cgroup2';
  /** What to mount it again with. */
  readonly options: string;
  /** The cgroup of this process. */
  readonly own: string;
}

/** Where the node is in one cgroup hierarchy. */
export interface Placement {
  readonly hierarchy: Hierarchy;
  /** What the node sees as its root cgroup. */
  readonly root: string;
  /** The cgroup of its daemons. On cgroup v2 a cgroup with children must hold no processes itself. */
  readonly daemons: string;
}

/** Pairs the lines of `/proc/self/cgroup` with the mounts in `/proc/self/mountinfo`. */
export function parseHierarchies(membership: string, mountinfo: string): Hierarchy[] {
  const mounts = mountinfo.split('\n').map((line) => {
    const [before = '', after = ''] = line.split(' - ');
    const [, , , root = '', mountPoint = ''] = before.split(' ');
    const [type, , options = ''] = after.split(' ');
    return { root, mountPoint, type, options: options.split(',') };
  });
  return [...membership.matchAll(/^\d+:([^:]*):(.*)$/gm)].flatMap(([, controllers = '', path = '']) => {
    const type = controllers ? 'cgroup' : 'cgroup2';
    const mount = mounts.findLast(
      ({ mountPoint, options, ...mount }) =>
        mount.type === type &&
        mountPoint.startsWith('/sys/fs/cgroup') &&
        (!controllers || controllers.split(',').every((controller) => options.includes(controller))),
    );
    if (!mount) return [];
    // In a container the mount may show only our own part of the tree.
    const own = join(mount.mountPoint, path.startsWith(mount.root) ? path.slice(mount.root.length) : path);
    const options = controllers.startsWith('name=') ? `none,${controllers}` : controllers || 'rw';
    return [{ mountPoint: mount.mountPoint, type, options, own }];
  });
}

export function readHierarchies(): Hierarchy[] {
  return parseHierarchies(read('/proc/self/cgroup'), read('/proc/self/mountinfo'));
}

const isOnlyV2 = (hierarchies: readonly Hierarchy[]) => hierarchies.every(({ type }) => type === 'cgroup2');

/** Puts the node as close below this process's cgroup as possible, so that its resource limits cover the node too. */
export function placeNode(hierarchies: readonly Hierarchy[], name: string): Placement[] {
  return hierarchies.map((hierarchy) => {
    const root = join(isOnlyV2(hierarchies) ? delegatingAncestor(hierarchy) : hierarchy.own, name);
    return { hierarchy, root, daemons: isOnlyV2(hierarchies) ? join(root, 'daemons') : root };
  });
}

function delegatingAncestor({ own, mountPoint }: Hierarchy): string {
  let cgroup = own;
  while (cgroup !== mountPoint && cgroup.startsWith(mountPoint) && undelegated(cgroup).length > 0)
    cgroup = dirname(cgroup);
  return cgroup;
}

function undelegated(cgroup: string): string[] {
  const enabled = read(join(cgroup, 'cgroup.subtree_control')).split(' ');
  return CONTROLLERS.filter((controller) => !enabled.includes(controller));
}

/** Why cgroup v2 cannot give the node its controllers, if it cannot. */
export function delegationProblem({ root, daemons }: Placement): string | undefined {
  const parent = dirname(root);
  if (daemons === root || undelegated(parent).length === 0) return undefined;
  const available = read(join(parent, 'cgroup.controllers')).split(' ');
  const absent = CONTROLLERS.find((controller) => !available.includes(controller));
  if (absent) return `the ${absent} cgroup controller is not available`;
  // Only the machine's true root, which has no `cgroup.type`, may both hold processes and delegate.
  const busy = existsSync(join(parent, 'cgroup.type')) && read(join(parent, 'cgroup.procs')) !== '';
  return busy ? `this container's root cgroup holds processes, so it cannot delegate controllers` : undefined;
}

export function createCgroups({ hierarchy, root, daemons }: Placement): void {
  const parent = dirname(root);
  if (daemons !== root) {
    for (const controller of undelegated(parent))
      writeFileSync(join(parent, 'cgroup.subtree_control'), `+${controller}`);
  }
  mkdirSync(daemons, { recursive: true });
  // A new v1 cpuset has no processors and no memory nodes, and no process can join it until it has both.
  if (hierarchy.options.split(',').includes('cpuset')) {
    for (const file of ['cpuset.cpus', 'cpuset.mems'])
      writeFileSync(join(root, file), read(join(parent, file)));
  }
  // The scheduler gives a whole cgroup the share of one process by default. On a busy machine, the node's daemons and
  // pods together would then get no more CPU time than any single process outside it.
  for (const [file, perProcess] of Object.entries(DEFAULT_CPU_WEIGHTS)) {
    if (existsSync(join(root, file)))
      writeFileSync(join(root, file), String(perProcess * WEIGHT_IN_PROCESSES));
  }
}

const read = (path: string) => readFileSync(path, 'utf8').trim();
