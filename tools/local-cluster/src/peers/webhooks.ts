import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import type { Cluster } from '../cluster.ts';
import { createAuthority } from '../control-plane/authority.ts';

/** Writes a certificate for 127.0.0.1 under the names that Go's controller-runtime reads, and returns its authority's. */
export async function writeServingCertificate(name: string, folder: string): Promise<string> {
  const authority = await createAuthority();
  const { cert, key } = await authority.issue({ name, hosts: ['127.0.0.1'] });
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'tls.crt'), cert);
  writeFileSync(join(folder, 'tls.key'), key);
  return authority.cert;
}

export interface PeerWebhooks {
  /** The name that its webhook configurations get. */
  readonly name: string;
  /** The configurations in its source, as YAML. */
  readonly manifests: string;
  readonly port: number;
  readonly authority: string;
  /** The selector that its release adds to the webhook with this path, if any. */
  objectSelectorFor(path: string): object | undefined;
}

interface WebhookConfiguration {
  readonly webhooks: readonly { readonly clientConfig: { readonly service: { readonly path: string } } }[];
}

/** Has the API server call a peer's webhooks on its loopback, in place of the peer's Service. */
export async function registerWebhooks(
  { kubectl }: Pick<Cluster, 'kubectl'>,
  { name, manifests, port, authority, objectSelectorFor }: PeerWebhooks,
): Promise<void> {
  const caBundle = Buffer.from(authority).toString('base64');
  const items = parseAllDocuments(manifests)
    .flatMap((document) => (document.toJS() as WebhookConfiguration | null) ?? [])
    .map((configuration) => ({
      ...configuration,
      metadata: { name },
      webhooks: configuration.webhooks.map(({ clientConfig: { service }, ...webhook }) => ({
        ...webhook,
        clientConfig: { url: `https://127.0.0.1:${port}${service.path}`, caBundle },
        objectSelector: objectSelectorFor(service.path),
      })),
    }));
  await kubectl(['apply', '--filename=-'], {
    input: JSON.stringify({ apiVersion: 'v1', kind: 'List', items }),
  });
}
