import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventually, findProgram, NODE_ADDRESS, type NodeCluster } from '@muster/local-cluster';
import type { Node } from '@muster/kubernetes-api/core/v1';
import { EXTRA_NODE_TAINT } from './protocol.ts';

/**
 * Adds a Node with a kubelet and a containerd of its own, on the first Node's address and pod network. `index`, from 1,
 * selects its ports. Its kubelet syncs a pod only when that pod changes, so a changed ConfigMap reaches a coordinator
 * there only if the operator also annotates the pod.
 */
export async function addExtraNode(node: NodeCluster, name: string, index: number): Promise<void> {
  const path = (file: string) => join(node.directory, file);
  const socket = `/run/containerd/${name}.sock`;

  node.spawn(`${name}-containerd`, [
    'containerd',
    `--config=${path('containerd/config.toml')}`,
    `--root=/var/lib/containerd/${name}`,
    `--state=/run/containerd/${name}`,
    `--address=${socket}`,
  ]);
  await eventually(`the containerd of ${name} to listen`, () => node.exec(['test', '-S', socket]));

  const config = {
    ...(JSON.parse(readFileSync(path('kubelet.json'), 'utf8')) as object),
    containerRuntimeEndpoint: `unix://${socket}`,
    port: 10260 + index,
    healthzPort: 0,
    registerWithTaints: [EXTRA_NODE_TAINT],
    // With shared paths, each kubelet would remove the other's pod cgroups and logs as orphans.
    cgroupsPerQOS: false,
    enforceNodeAllocatable: [],
    podLogsDir: `/var/log/${name}-pods`,
    syncFrequency: '1h',
  };
  writeFileSync(path(`${name}-kubelet.json`), JSON.stringify(config));
  node.spawn(`${name}-kubelet`, [
    await findProgram('kubelet'),
    `--hostname-override=${name}`,
    `--node-ip=${NODE_ADDRESS}`,
    `--root-dir=/var/lib/${name}-kubelet`,
    `--config=${path(`${name}-kubelet.json`)}`,
    `--kubeconfig=${await node.kubeconfigFor(`system:node:${name}`, ['system:nodes'])}`,
  ]);

  await eventually(`${name} to be Ready, with no taint but its own`, async () => {
    const { spec, status } = JSON.parse(await node.kubectl(['get', `--raw=/api/v1/nodes/${name}`])) as Node;
    const ready = status?.conditions?.find(({ type }) => type === 'Ready');
    if (ready?.status !== 'True') throw new Error(ready?.message);
    if (spec?.taints?.length !== 1) throw new Error(`Its taints are ${JSON.stringify(spec?.taints)}`);
  });
}
