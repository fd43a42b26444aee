import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Cluster } from '../cluster.ts';
import { createAuthority } from '../control-plane/authority.ts';
import { freePort } from '../process/free-port.ts';
import { ProcessScope } from '../process/process-scope.ts';
import { type Operator, superviseOperator } from '../process/supervise.ts';
import { SetupError } from '../setup-error.ts';

const CERTIFICATES = 'k8s-webhook-server/serving-certs';

/**
 * training-operator starts no controller until it has written its CA into this Secret and this webhook configuration.
 * The configuration lists no webhook, so the API server never calls it.
 */
const PREREQUISITES = [
  { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'kubeflow' } },
  {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { namespace: 'kubeflow', name: 'training-operator-webhook-cert' },
  },
  {
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: 'ValidatingWebhookConfiguration',
    metadata: { name: 'validator.training-operator.kubeflow.org' },
    webhooks: [],
  },
];

export interface UpstreamOptions {
  /** The path of a training-operator 1.9 binary. */
  readonly binary: string;
  /** Added after our own flags. */
  readonly args?: readonly string[];
  readonly env?: NodeJS.ProcessEnv;
  readonly signal?: AbortSignal;
}

/**
 * Runs Kubeflow's Go operator against a local cluster that has the CRDs, without its admission webhook.
 * It is ready a moment before its caches are synced.
 */
export async function startUpstreamOperator(
  { kubeconfig, kubectl }: Pick<Cluster, 'kubeconfig' | 'kubectl'>,
  { binary, args = [], env, signal }: UpstreamOptions,
): Promise<Operator> {
  if (!existsSync(binary)) throw new SetupError(`There is no training-operator binary at ${binary}`);
  const input = JSON.stringify({ apiVersion: 'v1', kind: 'List', items: PREREQUISITES });
  // Several operators may start in one cluster at once. A client-side apply reads and then creates, so all but one could fail.
  await kubectl(['apply', '--server-side', '--filename=-'], { input });

  const scope = new ProcessScope();
  const { cert, key } = await (await createAuthority()).issue({ name: 'unused', hosts: ['127.0.0.1'] });
  scope.write(`${CERTIFICATES}/tls.crt`, cert);
  scope.write(`${CERTIFICATES}/tls.key`, key);
  // It serves from TMPDIR, but waits for a certificate to appear at this fixed path.
  const awaited = join('/tmp', CERTIFICATES);
  mkdirSync(awaited, { recursive: true });
  if (!existsSync(join(awaited, 'tls.crt'))) writeFileSync(join(awaited, 'tls.crt'), cert);

  const [metrics, probes] = [`127.0.0.1:${await freePort()}`, `127.0.0.1:${await freePort()}`];
  const name = 'upstream';
  const daemon = scope.start(
    name,
    [
      binary,
      `--kubeconfig=${kubeconfig}`,
      `--metrics-bind-address=${metrics}`,
      `--health-probe-bind-address=${probes}`,
      `--webhook-server-port=${await freePort()}`,
      ...args,
    ],
    { TMPDIR: scope.directory, ...env },
  );
  return superviseOperator(scope, daemon, { name, metrics, probes, waitForReady: true, signal });
}
