import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { dirname, join, normalize } from 'node:path';
import { buffer } from 'node:stream/consumers';
import tar from 'tar-stream';
import { findExecutables } from '../install/search-path.ts';
import { run } from '../process/run.ts';
import { SetupError } from '../setup-error.ts';

/** The system libraries, other than libc itself, that conda-forge's programs load. */
const C_LIBRARIES = [
  'libm.so.6',
  'libdl.so.2',
  'libpthread.so.0',
  'librt.so.1',
  'libutil.so.1',
  'libresolv.so.2',
  'libnss_dns.so.2',
  'libnss_files.so.2',
];

/** The lines of `/etc/passwd`. */
export const ACCOUNTS = ['root:x:0:0:root:/root:/bin/sh', 'nobody:x:65534:65534:nobody:/:/bin/false'];

interface FileEntry {
  readonly path: string;
  readonly content: string | Buffer;
  readonly mode: number;
}

type Entry =
  | FileEntry
  | { readonly path: string; readonly linkTo: string }
  | { readonly path: string; readonly mode: number; readonly owner?: number | undefined };

export const textFile = (path: string, ...lines: string[]): FileEntry => ({
  path,
  content: `${lines.join('\n')}\n`,
  mode: 0o644,
});
export const program = async (from: string, path = from): Promise<FileEntry> => ({
  path,
  content: await readFile(from),
  mode: 0o755,
});

export interface LayerSources {
  readonly busybox: string;
  readonly kubectl: string;
}

/** Each makes an uncompressed tar file. */
export const LAYERS = {
  busybox: busyboxLayer,
  system: systemLayer,
  nslookup: nslookupLayer,
  kubectl: kubectlLayer,
};

export type LayerName = keyof typeof LAYERS;

async function busyboxLayer({ busybox }: LayerSources): Promise<Buffer> {
  const applets = (await run([busybox, '--list'])).trim().split('\n');
  return pack([
    await program(busybox, '/bin/busybox'),
    ...applets
      .filter((name) => name !== 'busybox')
      .map((name) => ({ path: `/bin/${name}`, linkTo: 'busybox' })),
    { path: '/usr/bin/env', linkTo: '/bin/busybox' },
    { path: '/tmp', mode: 0o1777 },
    // The conda environments are mounted at their path on the host, which may be under /root, and any user runs them.
    { path: '/root', mode: 0o711 },
    textFile('/etc/passwd', ...ACCOUNTS),
    textFile('/etc/group', 'root:x:0:', 'nogroup:x:65534:'),
    textFile('/etc/nsswitch.conf', 'hosts: files dns'),
  ]);
}

/** The host's bash, with the loader and C library that it uses, each at the path that it has here. */
async function systemLayer(): Promise<Buffer> {
  const [bash = '/bin/bash'] = findExecutables('bash');
  const linked = (await run(['ldd', bash])).match(/\/\S+/g) ?? [];
  const libc = linked.find((path) => path.endsWith('/libc.so.6'));
  if (!libc) throw new SetupError(`Install glibc: conda-forge's programs need it.`);
  const siblings = C_LIBRARIES.map((name) => join(dirname(libc), name)).filter((path) => existsSync(path));
  const libraries = [...new Set([...linked, ...siblings])].map((path) => program(path));
  return pack(await Promise.all([program(bash, '/bin/bash'), ...libraries]));
}

/**
 * A recent busybox's nslookup fails if any search domain misses, even when another has answered, so a short
 * Service name never resolves, and it tries none for a name with a dot, such as `pod.service`. Init containers
 * are written for the older one, which asks the C library and so succeeds on any answer.
 */
function nslookupLayer(): Promise<Buffer> {
  const script = textFile(
    '/bin/nslookup',
    '#!/bin/sh',
    `for domain in $(sed -n 's/^search//p' /etc/resolv.conf) ''; do`,
    `  busybox nslookup "$1\${domain:+.$domain}" | grep -A 1 '^Name:' && exit`,
    'done',
  );
  // busybox's own shell would run its built-in nslookup without looking at the PATH.
  return pack([
    { ...script, mode: 0o755 },
    { path: '/bin/sh', linkTo: 'bash' },
  ]);
}

async function kubectlLayer({ kubectl }: LayerSources): Promise<Buffer> {
  return pack([await program(kubectl, '/bin/kubectl')]);
}

/** What a custom image has on top of busybox and the host's C library. */
export interface CustomContent {
  /** By absolute path. Any user may run or change them. */
  readonly files?: Readonly<Record<string, string | Buffer>>;
  /** The target of each symbolic link, by the link's absolute path. */
  readonly links?: Readonly<Record<string, string>>;
  /** Folders that belong to `user`. Every other folder belongs to root. */
  readonly ownFolders?: readonly string[];
  /** Programs of the host whose shared libraries the image needs. */
  readonly librariesOf?: readonly string[];
  /** A uid; root by default. */
  readonly user?: number;
}

export async function customLayer(content: CustomContent): Promise<Buffer> {
  const { files = {}, links = {}, ownFolders = [], librariesOf = [], user } = content;
  const listings = await Promise.all(librariesOf.map((path) => run(['ldd', path])));
  const libraries = new Set(listings.flatMap((listing) => listing.match(/\/\S+/g) ?? []));
  return pack([
    ...ownFolders.map((path) => ({ path, mode: 0o755, owner: user })),
    ...(await Promise.all([...libraries].map((path) => program(normalize(path))))),
    ...Object.entries(files).map(([path, content]) => ({ path, content, mode: 0o777 })),
    ...Object.entries(links).map(([path, linkTo]) => ({ path, linkTo })),
  ]);
}

export function pack(entries: readonly Entry[]): Promise<Buffer> {
  const archive = tar.pack();
  for (const entry of entries) {
    const header = { name: entry.path.slice(1), mtime: new Date(0) };
    if ('linkTo' in entry) archive.entry({ ...header, type: 'symlink', linkname: entry.linkTo });
    else if ('content' in entry) archive.entry({ ...header, mode: entry.mode }, entry.content);
    else archive.entry({ ...header, type: 'directory', mode: entry.mode, uid: entry.owner ?? 0 });
  }
  archive.finalize();
  return buffer(archive);
}
