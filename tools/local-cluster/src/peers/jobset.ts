import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventually } from '../eventually.ts';
import { installCrds } from '../muster/crds.ts';
import type { NodeCluster } from '../node/start.ts';
import { SetupError } from '../setup-error.ts';
import { registerWebhooks, writeServingCertificate } from './webhooks.ts';

/** JobSet's release adds this to its webhooks for pods, so that they are not called for other pods. */
const OWN_PODS = { matchExpressions: [{ key: 'jobset.sigs.k8s.io/jobset-name', operator: 'Exists' }] };

export interface JobSetOptions {
  /** The path of a JobSet 0.12 controller. */
  readonly binary: string;
  /** The folder of the same release's source, from which the CRD and the webhook configurations are read. */
  readonly source: string;
  /** 9443 by default, which is always free on a node's own loopback. */
  readonly webhookPort?: number;
  /** Added after our own flags. */
  readonly args?: readonly string[];
}

/** Installs JobSet's CRD, and runs its controller and webhooks inside the node, until the node stops. */
export async function startJobSet(
  node: Pick<NodeCluster, 'kubectl' | 'kubeconfig' | 'directory' | 'spawn'>,
  { binary, source, webhookPort: port = 9443, args = [] }: JobSetOptions,
): Promise<void> {
  if (!existsSync(binary)) throw new SetupError(`There is no JobSet controller at ${binary}`);
  const read = (path: string): string => {
    const file = join(source, 'config/components', path);
    if (!existsSync(file)) throw new SetupError(`${source} is not JobSet's source: it has no ${file}`);
    return readFileSync(file, 'utf8');
  };
  await installCrds(node, read('crd/bases/jobset.x-k8s.io_jobsets.yaml'), { serverSide: true });

  const folder = join(node.directory, 'jobset');
  const authority = await writeServingCertificate('jobset', folder);
  const configuration = {
    apiVersion: 'config.jobset.x-k8s.io/v1alpha1',
    kind: 'Configuration',
    leaderElection: { leaderElect: false },
    internalCertManagement: { enable: false },
    webhook: { host: '127.0.0.1', port, certDir: folder },
    metrics: { bindAddress: '0' },
    health: { healthProbeBindAddress: '0' },
  };
  writeFileSync(join(folder, 'configuration.json'), JSON.stringify(configuration));
  const daemon = node.spawn('jobset', [
    binary,
    `--kubeconfig=${node.kubeconfig}`,
    `--config=${join(folder, 'configuration.json')}`,
    '--zap-devel=false',
    ...args,
  ]);
  await eventually("JobSet's controller and webhooks to start", async () => {
    const log = daemon.log();
    if (!/Starting workers.*"jobset"/.test(log) || !log.includes('Serving webhook server'))
      throw new Error(`Its log ends: ${log.slice(-1000)}`);
  });

  await registerWebhooks(node, {
    name: 'jobset',
    manifests: read('webhook/manifests.yaml'),
    port,
    authority,
    objectSelectorFor: (path) => (path.endsWith('-pod') ? OWN_PODS : undefined),
  });
}
