import { mkdir, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { appCommand, type Cluster } from '@muster/local-cluster';

/** Links kubectl, the plugin and any others into one folder that goes with the cluster, and resolves to kubectl's path there. */
export async function linkPrograms(cluster: Cluster, others: Record<string, string> = {}): Promise<string> {
  const folder = join(cluster.directory, 'user-bin');
  const [, plugin = ''] = appCommand('kubectl-muster');
  await mkdir(folder);
  for (const [name, path] of Object.entries({
    kubectl: cluster.kubectlPath,
    'kubectl-muster': plugin,
    ...others,
  }))
    await symlink(path, join(folder, name));
  return join(folder, 'kubectl');
}
