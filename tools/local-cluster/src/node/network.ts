export const NODE_NAME = 'node1';
/** Also the pods' gateway and DNS server. */
export const NODE_ADDRESS = '10.244.0.1';
export const POD_RANGE = '10.244.0.0/24';
/** These ports are on the node's own loopback, so they are always free. */
export const NODE_PORTS = {
  etcd: 2379,
  etcdPeer: 2380,
  registry: 5000,
  kubeProxyHealth: 10256,
  dnsReady: 8181,
} as const;
