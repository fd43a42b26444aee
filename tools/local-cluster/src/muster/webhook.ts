import { setTimeout as sleep } from 'node:timers/promises';
import type { Cluster } from '../cluster.ts';
import { NODE_ADDRESS } from '../node/network.ts';
import type { NodeCluster } from '../node/start.ts';
import { freePort } from '../process/free-port.ts';
import { SetupError } from '../setup-error.ts';
import type { Operator } from '../process/supervise.ts';
import { type OperatorOptions, startOperator } from './operator.ts';

export interface WebhookOptions extends Omit<OperatorOptions, 'app'> {
  /** The webhook's own, to run it with fewer rights than the administrator's. */
  readonly kubeconfig?: string;
  /** A free one by default. */
  readonly port?: number;
  /** On a control plane, what to register instead of the webhook's own port: a balancer before several replicas. */
  readonly url?: string;
}

export interface Webhook extends Operator {
  /** Its HTTPS port: on the host's loopback, or in a full node on the node's address. */
  readonly port: number;
}

const NAMESPACE = 'kube-system';
const SERVICE = 'rss-webhook';
const PATIENCE_MS = 60_000;

/**
 * Runs the built webhook so that the cluster's API server calls it: by URL on a control plane, and in a full node
 * through a real Service, which each further call gives one more replica. The registration outlasts the process.
 */
export async function startWebhook(
  cluster: Cluster | NodeCluster,
  options: WebhookOptions = {},
): Promise<Webhook> {
  const node = 'pid' in cluster ? cluster : undefined;
  const { kubeconfig = cluster.kubeconfig, port = await freePort(), args = [], env } = options;
  const place = node
    ? [`--host=${NODE_ADDRESS}`, `--external-service=${SERVICE}`]
    : ['--host=127.0.0.1', `--url=${options.url ?? `https://127.0.0.1:${port}`}`];
  const webhook = await startOperator(
    { kubeconfig, pid: node?.pid },
    {
      ...options,
      app: 'webhook-server',
      args: [...place, `--port=${port}`, '--shutdown-delay=0s', ...args],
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
  // The node may have been stopped first.
  const leave = () => leaveService(node, port).catch(() => undefined);
  return {
    ...webhook,
    port,
    stop: () => leave().then(() => webhook.stop()),
    kill: () => webhook.kill().finally(leave),
  };
}

/** The Service has no selector, because the webhook is no pod. */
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
  await untilRouted(node, port, true);
}

async function leaveService(node: NodeCluster, port: number): Promise<void> {
  await node.kubectl(['delete', `--namespace=${NAMESPACE}`, 'endpointslice', `${SERVICE}-${port}`]);
  await untilRouted(node, port, false);
}

/** kube-proxy follows a change of endpoints up to a second later. */
async function untilRouted({ exec }: NodeCluster, port: number, wanted: boolean): Promise<void> {
  const isRouted = async () =>
    (await exec(['iptables-save', '-t', 'nat'])).includes(`-> ${NODE_ADDRESS}:${port}"`);
  const deadline = Date.now() + PATIENCE_MS;
  while ((await isRouted()) !== wanted) {
    if (Date.now() > deadline) throw new SetupError(`kube-proxy does not follow the Service ${SERVICE}`);
    await sleep(100);
  }
}
