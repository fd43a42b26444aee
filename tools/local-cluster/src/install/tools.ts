import { join } from 'node:path';
import type { StartOptions } from '../cluster.ts';
import { installEnvironment } from './conda.ts';
import { unpackDebianPackages } from './debian.ts';
import { findExecutables } from './search-path.ts';

const TOOLS = {
  // These are pinned and never taken from the PATH, since what a test proves depends on their versions.
  helm: { conda: 'kubernetes-helm=4.2.0', program: 'helm' },
  helm3: { conda: 'kubernetes-helm=3.19.0', program: 'helm' },
  buildah: { conda: 'buildah=1.43.0', program: 'buildah' },
  node24: { conda: 'nodejs=24.16.0', program: 'node' },
  // The version of the language that Argo CD embeds.
  lua: { conda: 'lua=5.1.5', program: 'lua' },
  actionlint: { conda: 'actionlint=1.7.12', program: 'actionlint' },
  // conda-forge has none of these.
  promtool: { debian: 'prometheus', folders: ['/usr/bin', '/usr/local/bin'], user: 'checking alert rules' },
  netavark: { debian: 'netavark', folders: ['/usr/lib/podman', '/usr/libexec/podman'], user: 'buildah' },
  'qemu-aarch64-static': {
    debian: 'qemu-user-static',
    folders: ['/usr/bin'],
    user: "testing the wrapper's arm64 build",
  },
  // conda-forge's build does not see IPv6 sockets, which are what Java listens on.
  lsof: { debian: 'lsof', folders: ['/usr/bin'], user: "Uniffle's start script" },
} as const;

export type ToolName = keyof typeof TOOLS;

/** The path of a program for building, checking or testing. The first call installs it. */
export async function findTool(name: ToolName, options: StartOptions = {}): Promise<string> {
  const tool = TOOLS[name];
  if ('conda' in tool)
    return join(await installEnvironment({ name, packages: [tool.conda] }, options), 'bin', tool.program);
  const [installed] = findExecutables(name, tool.folders);
  return (
    installed ?? join(await unpackDebianPackages([tool.debian], options, tool.user), tool.folders[0], name)
  );
}
