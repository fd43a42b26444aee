import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from '@jest/globals';
import { eventually, findProgram, type NodeCluster } from '@muster/local-cluster';

export const FIRST_NODE = 'node1';
export const SECOND_NODE = 'node2';

const SOCKET = '/run/containerd/second.sock';
const SUMMARY =
  '{.status.conditions[?(@.type=="Ready")].status} {.spec.taints} {.status.addresses[0].address}';

/**
 * Adds a Node with a kubelet and a containerd of its own, on the first one's address and pod network.
 * It syncs a pod only when that pod changes, so a ConfigMap reaches a coordinator there only through a touch.
 */
export async function addSecondNode(node: NodeCluster): Promise<void> {
  const path = (name: string) => join(node.directory, name);
  const describe = async (name: string) =>
    (await node.kubectl(['get', 'node', name, `--output=jsonpath=${SUMMARY}`])).split(/ +/);
  const [, address] = await describe(FIRST_NODE);

  node.spawn('second-containerd', [
    'containerd',
    `--config=${path('containerd/config.toml')}`,
    '--root=/var/lib/containerd/second',
    '--state=/run/containerd/second',
    `--address=${SOCKET}`,
  ]);
  await eventually(() => node.exec(['ctr', `--address=${SOCKET}`, 'version']));

  const config = {
    ...(JSON.parse(readFileSync(path('kubelet.json'), 'utf8')) as object),
    containerRuntimeEndpoint: `unix://${SOCKET}`,
    port: 10251,
    healthzPort: 10247,
    // Each kubelet would remove the other's pod cgroups and logs as orphans.
    cgroupsPerQOS: false,
    enforceNodeAllocatable: [],
    podLogsDir: '/var/log/second-pods',
    syncFrequency: '1h',
  };
  writeFileSync(path('second-kubelet.json'), JSON.stringify(config));
  node.spawn('second-kubelet', [
    await findProgram('kubelet'),
    `--hostname-override=${SECOND_NODE}`,
    `--node-ip=${address}`,
    '--root-dir=/var/lib/second-kubelet',
    `--config=${path('second-kubelet.json')}`,
    `--kubeconfig=${await node.kubeconfigFor(`system:node:${SECOND_NODE}`, ['system:nodes'])}`,
  ]);
  await eventually(async () => expect(await describe(SECOND_NODE)).toEqual(['True', address]));
}
