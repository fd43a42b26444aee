import type { Cluster } from '../cluster.ts';
import { eventually } from '../eventually.ts';
import { NODE_ADDRESS } from '../node/network.ts';
import type { NodeCluster } from '../node/start.ts';
import { freePort } from '../process/free-port.ts';
import type { Operator } from '../process/supervise.ts';
import { type OperatorOptions, startOperator } from './operator.ts';

export interface WebhookOptions extends Omit<OperatorOptions, 'app'> {
  /** The webhook's kubeconfig, to run it with fewer RBAC permissions than the administrator has. */
  readonly kubeconfig?: string;
  /** A free one by default. */
  readonly port?: number;
  /** On a control plane, a URL to register in place of the webhook's own, such as that of a load balancer. */
  readonly url?: string;
}

export interface Webhook extends Operator {
  /** Its HTTPS port: on the host's loopback, or in a full node on the node's address. */
  readonly port: number;
}

const NAMESPACE = 'kube-system';
const SERVICE = 'rss-webhook';

/**
 * Runs the built webhook so that the cluster's API server calls it: by URL on a control plane, and in a full node
 * through a real Service, to which each further call adds a replica. The webhook configurations remain after the
 * process ends.
 */
export async function startWebhook(
  cluster: Cluster | NodeCluster,
  options: WebhookOptions = {},
): Promise<Webhook> {
  const node = 'pid' in cluster ? cluster : undefined;
  const { kubeconfig = cluster.kubeconfig, port = await freePort(), args = [], env } = options;
  const addressArgs = node
    ? [`--host=${NODE_ADDRESS}`, `--external-service=${SERVICE}`]
    : ['--host=127.0.0.1', `--url=${options.url ?? `https://127.0.0.1:${port}`}`];
  const webhook = await startOperator(
    { kubeconfig, pid: node?.pid },
    {
      ...options,
      app: 'webhook-server',
      args: [...addressArgs, `--port=${port}`, '--shutdown-delay=0s', ...args],
      env: { POD_NAMESPACE: NAMESPACE, ...env },
    },
  );
  if (!node) return { ...webhook, port };

  try {
    await joinService(node, port);
  } catch (error) {
    await webhook.kill();
    throw error;
  }
  // This fails if the node has already been stopped, and then there is nothing to remove.
  const leave = () => leaveService(node, port).catch(() => undefined);
  return {
    ...webhook,
    port,
    stop: () => leave().then(() => webhook.stop()),
    kill: () => webhook.kill().finally(leave),
  };
}

/** The Service has no selector, because the webhook does not run in a pod. */
async function joinService(node: NodeCluster, port: number): Promise<void> {
  const service = {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { namespace: NAMESPACE, name: SERVICE },
    spec: { ports: [{ name: 'https', port: 443, protocol: 'TCP' }] },
  };
  const slice = {
    apiVersion: 'discovery.k8s.io/v1',
    kind: 'EndpointSlice',
    metadata: {
      namespace: NAMESPACE,
      name: `${SERVICE}-${port}`,
      labels: { 'kubernetes.io/service-name': SERVICE },
    },
    addressType: 'IPv4',
    endpoints: [{ addresses: [NODE_ADDRESS] }],
    ports: [{ name: 'https', port }],
  };
  await node.kubectl(['apply', '--server-side', '--filename=-'], {
    input: JSON.stringify({ apiVersion: 'v1', kind: 'List', items: [service, slice] }),
  });
  await waitForRoute(node, port, true);
}

async function leaveService(node: NodeCluster, port: number): Promise<void> {
  await node.kubectl(['delete', `--namespace=${NAMESPACE}`, 'endpointslice', `${SERVICE}-${port}`]);
  await waitForRoute(node, port, false);
}

/** kube-proxy updates its iptables rules up to a second after the endpoints change. */
function waitForRoute({ exec }: NodeCluster, port: number, isWanted: boolean): Promise<void> {
  const endpoint = `${NODE_ADDRESS}:${port}`;
  return eventually(
    `kube-proxy to ${isWanted ? 'add' : 'remove'} an endpoint of the Service ${SERVICE}`,
    async () => {
      const isRouted = (await exec(['iptables-save', '-t', 'nat'])).includes(`-> ${endpoint}"`);
      if (isRouted !== isWanted)
        throw new Error(`iptables has ${isRouted ? 'a' : 'no'} rule for ${endpoint}`);
    },
  );
}
