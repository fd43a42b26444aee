import { open } from 'node:fs/promises';
import { join } from 'node:path';
import type { StartOptions } from '../cluster.ts';
import { run } from '../process/run.ts';
import { isInstalled } from './cache.ts';
import { type CondaEnvironment, installEnvironment, prefixOf } from './conda.ts';
import { findExecutables, pathDirectories } from './search-path.ts';

const KUBERNETES = '1.34.3';

interface Program {
  readonly from: CondaEnvironment;
  readonly versionArgs: readonly string[];
  /** The range of minor versions that are known to work. */
  readonly minors: readonly [oldest: number, newest: number];
}

const server: Program = {
  from: { name: 'kubernetes', packages: [`kubernetes-server=${KUBERNETES}`] },
  versionArgs: ['--version'],
  minors: [30, Infinity],
};
// A node's parts must agree with each other and with the CoreDNS below, so only the pinned minor will do.
const nodeAgent: Program = { ...server, minors: [34, 34] };

const PROGRAMS = {
  etcd: {
    from: { name: 'etcd', packages: ['etcd=3.4.16'] },
    versionArgs: ['--version'],
    minors: [4, Infinity],
  },
  'kube-apiserver': server,
  'kube-controller-manager': server,
  'kube-scheduler': server,
  kubelet: nodeAgent,
  'kube-proxy': nodeAgent,
  kubectl: {
    from: { name: 'kubectl', packages: [`kubernetes-client=${KUBERNETES}`] },
    versionArgs: ['version', '--client'],
    minors: [30, Infinity],
  },
  coredns: {
    from: { name: 'coredns', packages: ['coredns=1.8.4'] },
    versionArgs: ['-version'],
    minors: [8, Infinity],
  },
} as const satisfies Record<string, Program>;

export type ProgramName = keyof typeof PROGRAMS;

/** Looks in `KUBEBUILDER_ASSETS`, then the cache, then the PATH, and installs the program if all fail. */
export async function findProgram(name: ProgramName, options: StartOptions = {}): Promise<string> {
  const { from } = PROGRAMS[name];
  const assets = process.env.KUBEBUILDER_ASSETS;
  const found =
    (await firstUsable(name, assets ? [assets] : [], options)) ??
    (isInstalled(prefixOf(from)) ? undefined : await firstUsable(name, pathDirectories(), options));
  return found ?? join(await installEnvironment(from, options), 'bin', name);
}

export async function findPrograms<Name extends ProgramName>(
  names: readonly Name[],
  options: StartOptions,
): Promise<Record<Name, string>> {
  const found: Partial<Record<Name, string>> = {};
  for (const name of names) found[name] = await findProgram(name, options);
  return found as Record<Name, string>;
}

async function firstUsable(name: ProgramName, directories: readonly string[], { onProgress }: StartOptions) {
  for (const path of findExecutables(name, directories)) {
    const problem = await whyUnusable(path, PROGRAMS[name]);
    if (!problem) return path;
    onProgress?.(`Not using ${path}: ${problem}`);
  }
  return undefined;
}

async function whyUnusable(path: string, { versionArgs, minors: [oldest, newest] }: Program) {
  // Wrappers pick a version by asking the user's cluster, and cannot be copied into an image.
  if (await isScript(path)) return 'it is a wrapper script';
  const env = { KUBECONFIG: '/dev/null' };
  const output = await run([path, ...versionArgs], { env, signal: AbortSignal.timeout(20_000) }).catch(
    () => '',
  );
  const [version, minor] = /\d+\.(\d+)\.\d+/.exec(output) ?? [];
  if (!version) return 'it does not report a version';
  if (/dispatcher/i.test(output)) return 'it is a dispatcher for other versions';
  return Number(minor) < oldest || Number(minor) > newest ? `version ${version} does not fit` : undefined;
}

async function isScript(path: string): Promise<boolean> {
  const file = await open(path);
  try {
    const { buffer } = await file.read(Buffer.alloc(2), 0, 2, 0);
    return buffer.toString() === '#!';
  } finally {
    await file.close();
  }
}
