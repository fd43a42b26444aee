import { existsSync } from 'node:fs';
import type { StartOptions } from '../cluster.ts';
import type { ControlPlane } from '../control-plane/components.ts';
import { CONTEXT, renderKubeconfig } from '../control-plane/kubeconfig.ts';
import type { ProcessScope } from '../process/process-scope.ts';
import { CONTAINERD_SOCKET } from './containerd.ts';
import type { Namespaces } from './namespaces.ts';
import { NODE_ADDRESS, NODE_NAME, NODE_PORTS, POD_RANGE } from './network.ts';

export const AGENTS = ['kube-scheduler', 'kubelet', 'kube-proxy', 'coredns'] as const;

/** An alpha feature that changes how a pod's status must be read. The API server and the kubelet both need it. */
export const FEATURE_GATES = '--feature-gates=ContainerRestartRules=true';

export interface AgentOptions extends StartOptions {
  /** How often the kubelet refreshes a pod's volumes. The default, `3s`, spares a test a wait of over a minute. */
  readonly syncFrequency?: string;
}

/** Starts the components that a control plane and a container runtime still need in order to run pods. */
export async function startAgents(
  scope: ProcessScope,
  node: Namespaces,
  plane: ControlPlane,
  programs: Readonly<Record<(typeof AGENTS)[number], string>>,
  { signal, syncFrequency = '3s' }: AgentOptions,
): Promise<void> {
  const { kubeconfig } = plane.cluster;
  const start = (name: (typeof AGENTS)[number], ...args: string[]) =>
    scope.start(name, node.inside([programs[name], ...args]));
  const asNode = `--hostname-override=${NODE_NAME}`;

  start(
    'kubelet',
    asNode,
    FEATURE_GATES,
    `--node-ip=${NODE_ADDRESS}`,
    ...(await writeKubeletFiles(scope, plane, syncFrequency)),
  );
  start('kube-scheduler', `--kubeconfig=${kubeconfig}`, '--leader-elect=false', '--secure-port=0');
  start('coredns', `-conf=${scope.write('Corefile', corefile(kubeconfig))}`);
  // kube-proxy backs off for seconds if it starts before its Node exists.
  await scope.waitFor('the node to register', () => plane.read(`/api/v1/nodes/${NODE_NAME}`), signal);
  start('kube-proxy', asNode, `--config=${scope.write('kube-proxy.json', kubeProxyConfig(kubeconfig))}`);
}

async function writeKubeletFiles(
  scope: ProcessScope,
  { authority, cluster }: ControlPlane,
  syncFrequency: string,
): Promise<string[]> {
  const own = await authority.issue({
    name: `system:node:${NODE_NAME}`,
    groups: ['system:nodes'],
    hosts: [NODE_ADDRESS],
  });
  const config = {
    apiVersion: 'kubelet.config.k8s.io/v1beta1',
    kind: 'KubeletConfiguration',
    containerRuntimeEndpoint: `unix://${CONTAINERD_SOCKET}`,
    cgroupDriver: 'cgroupfs',
    failCgroupV1: false,
    failSwapOn: false,
    oomScoreAdj: 0,
    // Refuse to start rather than change a setting of the host's kernel.
    protectKernelDefaults: true,
    clusterDNS: [NODE_ADDRESS],
    clusterDomain: 'cluster.local',
    resolvConf: '',
    tlsCertFile: scope.write('pki/kubelet.crt', own.cert),
    tlsPrivateKeyFile: scope.write('pki/kubelet.key', own.key),
    authentication: { x509: { clientCAFile: scope.path('pki/ca.crt') } },
    syncFrequency,
    volumePluginDir: scope.path('volume-plugins'),
    // Pulls never leave the node, so they need no rate limit.
    registryPullQPS: 0,
    // An imported image could not be pulled again, so images are never garbage-collected.
    imageGCHighThresholdPercent: 100,
    evictionHard: { 'memory.available': '100Mi' },
  };
  return [
    `--config=${scope.write('kubelet.json', config)}`,
    `--kubeconfig=${scope.write('kubelet.kubeconfig', renderKubeconfig(cluster.server, authority.cert, own))}`,
  ];
}

const kubeProxyConfig = (kubeconfig: string) => ({
  apiVersion: 'kubeproxy.config.k8s.io/v1alpha1',
  kind: 'KubeProxyConfiguration',
  clientConnection: { kubeconfig },
  mode: 'iptables',
  clusterCIDR: POD_RANGE,
  oomScoreAdj: 0,
  // Without br_netfilter, a reply between two pods would skip the rule that restores the Service's address.
  iptables: { masqueradeAll: !existsSync('/proc/sys/net/bridge') },
  // Zeros leave the host's connection tracking settings as they are.
  conntrack: { maxPerCore: 0, min: 0, tcpEstablishedTimeout: '0s', tcpCloseWaitTimeout: '0s' },
});

const corefile = (kubeconfig: string) => `cluster.local in-addr.arpa ip6.arpa {
  bind ${NODE_ADDRESS}
  ready 127.0.0.1:${NODE_PORTS.dnsReady}
  kubernetes {
    kubeconfig "${kubeconfig}" ${CONTEXT}
    pods insecure
    ttl 5
  }
}
. {
  bind ${NODE_ADDRESS}
  template ANY ANY {
    rcode NXDOMAIN
  }
}
`;
