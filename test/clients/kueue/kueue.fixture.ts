import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Cluster, freePort, ProcessScope } from '@muster/local-cluster';
import type { MutatingWebhookConfiguration } from '@muster/kubernetes-api/admissionregistration/v1';
import { parse, parseAllDocuments } from 'yaml';

const { KUEUE_BINARY = '', KUEUE_CONFIG_DIR = '' } = process.env;

export const WITHOUT_KUEUE =
  KUEUE_BINARY && KUEUE_CONFIG_DIR
    ? undefined
    : "Set KUEUE_BINARY to Kueue's manager, and KUEUE_CONFIG_DIR to the config folder of the same release's source.";

// The names that Kueue's certificate manager expects.
const SERVICE = { namespace: 'kueue-system', name: 'kueue-webhook-service' };
const SECRET = { namespace: 'kueue-system', name: 'kueue-webhook-server-cert' };

const component = (...path: string[]) => join(KUEUE_CONFIG_DIR, 'components', ...path);

function definitions(port: number): object[] {
  const webhook = {
    clientConfig: { service: { ...SERVICE, port, path: '/convert' } },
    conversionReviewVersions: ['v1'],
  };
  const converted = readFileSync(component('crd/kustomization.yaml'), 'utf8');
  return readdirSync(component('crd/bases')).map((file) => {
    const crd = parse(readFileSync(component('crd/bases', file), 'utf8'));
    const isConverted = converted.includes(`\n- path: patches/webhook_in_${crd.spec.names.plural}.yaml`);
    return isConverted
      ? { ...crd, spec: { ...crd.spec, conversion: { strategy: 'Webhook', webhook } } }
      : crd;
  });
}

function webhooks(port: number): object[] {
  return parseAllDocuments(readFileSync(component('webhook/manifests.yaml'), 'utf8')).map((document) => {
    const { metadata, webhooks = [], ...rest } = document.toJS() as MutatingWebhookConfiguration;
    return {
      ...rest,
      metadata: { name: `kueue-${metadata?.name}` },
      webhooks: webhooks.map((hook) => ({
        ...hook,
        clientConfig: { service: { ...hook.clientConfig.service, ...SERVICE, port } },
      })),
    };
  });
}

/** The list that docs/clients.md tells users to set, so that the page cannot go stale. */
export function documentedIntegrations(): object {
  const page = readFileSync(new URL('../../../docs/clients.md', import.meta.url), 'utf8');
  return parse(/```yaml\n(integrations:.*?)```/s.exec(page)?.[1] ?? '').integrations;
}

/** The list that Kueue's manifests have. */
export function shippedIntegrations(): object {
  return parse(readFileSync(component('manager/controller_manager_config.yaml'), 'utf8')).integrations;
}

/** Runs Kueue on loopback with every one of its webhooks registered, and resolves once they answer. */
export async function startKueue(
  { kubectl, kubeconfig }: Cluster,
  integrations: object,
): Promise<ProcessScope> {
  const port = await freePort();
  const items = [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: SERVICE.namespace } },
    { apiVersion: 'v1', kind: 'Secret', metadata: SECRET },
    // The API server follows this name, and still checks the certificate against the Service's.
    {
      apiVersion: 'v1',
      kind: 'Service',
      metadata: SERVICE,
      spec: { type: 'ExternalName', externalName: 'localhost' },
    },
    ...definitions(port),
    ...webhooks(port),
  ];
  await kubectl(['create', '--filename=-'], {
    input: JSON.stringify({ apiVersion: 'v1', kind: 'List', items }),
  });

  const scope = new ProcessScope();
  try {
    const config = scope.write('config.json', {
      apiVersion: 'config.kueue.x-k8s.io/v1beta2',
      kind: 'Configuration',
      namespace: SERVICE.namespace,
      integrations,
      webhook: { host: '127.0.0.1', port, certDir: scope.path('certs') },
      // By default these three listen on every address.
      health: { healthProbeBindAddress: '0' },
      metrics: { bindAddress: '0' },
      featureGates: { VisibilityOnDemand: false },
      leaderElection: { leaderElect: false },
      clientConnection: { qps: 200, burst: 400 },
    });
    scope.start('kueue', [KUEUE_BINARY, `--config=${config}`], {
      KUBECONFIG: kubeconfig,
      HOME: scope.directory,
    });

    // Kueue fills its Secret, and waits for a kubelet to mount it.
    const data = await scope.waitFor("Kueue's certificate", async () => {
      const secret = await kubectl([
        'get',
        'secret',
        SECRET.name,
        `--namespace=${SECRET.namespace}`,
        '--output=json',
      ]);
      return JSON.parse(secret).data as Record<string, string> | undefined;
    });
    for (const file of ['tls.key', 'tls.crt']) scope.write(`certs/${file}`, atob(data[file] ?? ''));

    const flavor = {
      apiVersion: 'kueue.x-k8s.io/v1beta2',
      kind: 'ResourceFlavor',
      metadata: { name: 'probe' },
    };
    await scope.waitFor("Kueue's webhooks", () =>
      kubectl(['create', '--dry-run=server', '--filename=-'], { input: JSON.stringify(flavor) }),
    );
    return scope;
  } catch (error) {
    await scope.close();
    throw error;
  }
}
