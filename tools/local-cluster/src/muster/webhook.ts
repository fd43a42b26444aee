import type { Cluster } from '../cluster.ts';
import { NODE_ADDRESS } from '../node/network.ts';
import { onNetworkOf } from '../node/visit.ts';
import { freePort } from '../process/free-port.ts';
import { run } from '../process/run.ts';
import { type Operator, type OperatorOptions, type OperatorTarget, startOperator } from './operator.ts';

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

type Target = Pick<Cluster, 'kubeconfig' | 'kubectl'> & Pick<OperatorTarget, 'pid'>;

const NAMESPACE = 'kube-system';
const SERVICE = 'rss-webhook';

// Ends once a connection is accepted, and gives up after a minute.
const AWAIT_PORT = `
  const attempt = () => require('node:net')
    .connect({ host: process.argv[1], port: 443, timeout: 500 }, () => process.exit(0))
    .on('timeout', function () { this.destroy(new Error('timeout')); })
    .on('error', () => setTimeout(attempt, 100));
  attempt();
  setTimeout(() => { console.error('The Service of the webhook does not answer'); process.exit(1); }, 60_000);`;

/**
 * Runs the built webhook so that the cluster's API server calls it: by URL on a control plane, and in a full node
 * through a real Service, which each further call gives one more replica. The registration outlasts the process.
 */
export async function startWebhook(cluster: Target, options: WebhookOptions = {}): Promise<Webhook> {
  const { pid } = cluster;
  const { kubeconfig = cluster.kubeconfig, port = await freePort(), args = [], env } = options;
  const place =
    pid === undefined
      ? ['--host=127.0.0.1', `--url=${options.url ?? `https://127.0.0.1:${port}`}`]
      : [`--host=${NODE_ADDRESS}`, `--external-service=${SERVICE}`];
  const webhook = await startOperator(
    { kubeconfig, pid },
    {
      ...options,
      app: 'webhook-server',
      args: [...place, `--port=${port}`, '--shutdown-delay=0s', ...args],
      env: { POD_NAMESPACE: NAMESPACE, ...env },
    },
  );
  if (pid === undefined) return { ...webhook, port };

  try {
    const address = await joinService(cluster, port);
    if (options.waitForReady ?? true)
      await run(onNetworkOf(pid, [process.execPath, '-e', AWAIT_PORT, address]));
  } catch (error) {
    await webhook.kill();
    throw error;
  }
  const slice = [`--namespace=${NAMESPACE}`, 'endpointslice', `${SERVICE}-${port}`];
  // The cluster may have been stopped first.
  const leaveService = () => cluster.kubectl(['delete', ...slice]).catch(() => undefined);
  return {
    ...webhook,
    port,
    stop: () => leaveService().then(() => webhook.stop()),
    kill: () => webhook.kill().finally(leaveService),
  };
}

/** Resolves to the Service's address. It has no selector, because the webhook is no pod. */
async function joinService({ kubectl }: Target, port: number): Promise<string> {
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
  const address = await kubectl(
    ['apply', '--server-side', '--filename=-', '--output=jsonpath={.items[0].spec.clusterIP}'],
    { input: JSON.stringify({ apiVersion: 'v1', kind: 'List', items: [service, slice] }) },
  );
  return address.trim();
}
