import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { createAuthority } from '../control-plane/authority.ts';
import { eventually } from '../eventually.ts';
import { installCrds } from '../muster/crds.ts';
import type { NodeCluster } from '../node/start.ts';
import { SetupError } from '../setup-error.ts';

/** On the node's own loopback, so it is always free. */
const WEBHOOK_PORT = 9443;
/** JobSet's release adds this to its webhooks for pods, so that they are not called for other pods. */
const OWN_PODS = { matchExpressions: [{ key: 'jobset.sigs.k8s.io/jobset-name', operator: 'Exists' }] };

export interface JobSetOptions {
  /** The path of a JobSet 0.12 controller. */
  readonly binary: string;
  /** The folder of the same release's source, from which the CRD and the webhook configurations are read. */
  readonly source: string;
}

interface WebhookConfiguration {
  readonly kind: string;
  readonly webhooks: readonly { readonly clientConfig: { readonly service: { readonly path: string } } }[];
}

/** Installs JobSet's CRD, and runs its controller and webhooks inside the node, until the node stops. */
export async function startJobSet(node: NodeCluster, { binary, source }: JobSetOptions): Promise<void> {
  if (!existsSync(binary)) throw new SetupError(`There is no JobSet controller at ${binary}`);
  const read = (path: string): string => {
    const file = join(source, 'config/components', path);
    if (!existsSync(file)) throw new SetupError(`${source} is not JobSet's source: it has no ${file}`);
    return readFileSync(file, 'utf8');
  };
  await installCrds(node, read('crd/bases/jobset.x-k8s.io_jobsets.yaml'), { serverSide: true });

  const authority = await createAuthority();
  const { cert, key } = await authority.issue({ name: 'jobset', hosts: ['127.0.0.1'] });
  const folder = join(node.directory, 'jobset');
  const configuration = {
    apiVersion: 'config.jobset.x-k8s.io/v1alpha1',
    kind: 'Configuration',
    leaderElection: { leaderElect: false },
    internalCertManagement: { enable: false },
    webhook: { host: '127.0.0.1', port: WEBHOOK_PORT, certDir: folder },
    metrics: { bindAddress: '0' },
    health: { healthProbeBindAddress: '0' },
  };
  mkdirSync(folder);
  writeFileSync(join(folder, 'tls.crt'), cert);
  writeFileSync(join(folder, 'tls.key'), key);
  writeFileSync(join(folder, 'configuration.json'), JSON.stringify(configuration));
  const daemon = node.spawn('jobset', [
    binary,
    `--kubeconfig=${node.kubeconfig}`,
    `--config=${join(folder, 'configuration.json')}`,
    '--zap-devel=false',
  ]);
  await eventually("JobSet's controller and webhooks to start", async () => {
    const log = daemon.log();
    if (!/Starting workers.*"jobset"/.test(log) || !log.includes('Serving webhook server'))
      throw new Error(`Its log ends: ${log.slice(-1000)}`);
  });

  const items = parseAllDocuments(read('webhook/manifests.yaml')).map((document) =>
    onLoopback(document.toJS() as WebhookConfiguration, authority.cert),
  );
  await node.kubectl(['apply', '--filename=-'], {
    input: JSON.stringify({ apiVersion: 'v1', kind: 'List', items }),
  });
}

function onLoopback(configuration: WebhookConfiguration, authority: string): object {
  const caBundle = Buffer.from(authority).toString('base64');
  return {
    ...configuration,
    metadata: { name: 'jobset' },
    webhooks: configuration.webhooks.map(({ clientConfig: { service }, ...webhook }) => ({
      ...webhook,
      clientConfig: { url: `https://127.0.0.1:${WEBHOOK_PORT}${service.path}`, caBundle },
      ...(service.path.endsWith('-pod') && { objectSelector: OWN_PODS }),
    })),
  };
}
