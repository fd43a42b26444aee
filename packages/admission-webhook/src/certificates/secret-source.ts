import type { Clock, Logger } from '@muster/controller-runtime';
import { defineResource, type KubeClient } from '@muster/kube-client';
import type { Secret } from '@muster/kubernetes-api/core/v1';
import { defaultsFor, TRAINING_GROUP } from '../groups.ts';
import { issue } from './issue.ts';
import { decideRenewal, type SecretContents, withEarlierCAs } from './renewal.ts';
import type { CertificateSource } from './source.ts';

export const Secrets = defineResource<Secret>('v1', 'Secret', 'secrets');

/** Where the webhook stores the certificates that it issues, and how long they last. */
export interface CertificateSecret {
  readonly secret: { readonly namespace: string; readonly name: string };
  readonly validityMs: number;
}

export interface SecretSourceOptions extends CertificateSecret {
  readonly client: Pick<KubeClient, 'get' | 'create' | 'replace'>;
  /** The host name or IP address at which the API server calls the webhook. */
  readonly host: string;
  readonly clock: Clock;
  readonly log: Logger;
}

const ISSUED_AT = 'muster/issued-at';
/** A certificate is backdated, so that an API server whose clock is behind ours accepts it. */
const MAX_BACKDATING_MS = 3_600_000;

/**
 * Keeps a CA and a certificate in a Secret that all replicas share. Every write is conditional, so of two replicas
 * that issue at once one gets a conflict, and adopts the other's certificate on its next call.
 */
export function secretSource(options: SecretSourceOptions): CertificateSource {
  const { client, secret: ref, host, validityMs, clock, log } = options;
  return {
    selfIssued: true,
    async obtain(published, signal) {
      const stored = await client.get(Secrets, ref, { signal });
      const secret: Secret = stored ?? { metadata: ref };
      const save = async (next: SecretContents): Promise<SecretContents> => {
        await client[stored ? 'replace' : 'create'](Secrets, withContents(secret, next), { signal });
        return next;
      };
      const contents = contentsOf(secret);
      const now = clock.now();
      const decision = decideRenewal(contents, host, now);
      if (decision.kind === 'keep') return contents;
      if (decision.kind === 'prune') return save({ ...contents, bundle: decision.bundle });

      const { ca, ...pair } = await issue({
        hosts: decision.hosts,
        notBefore: now - Math.min(MAX_BACKDATING_MS, validityMs / 10),
        notAfter: now + validityMs,
      });
      // After the Secret is deleted, replicas still serve their certificate from memory. So the published CAs stay too.
      const bundle = withEarlierCAs(ca, [contents.bundle, ...published], now);
      const issued = await save({ ...pair, bundle, issuedAt: now });
      log.info({ secret: `${ref.namespace}/${ref.name}` }, `Issued a certificate, because ${decision.why}`);
      return issued;
    },
  };
}

/** The two Go webhooks use different key names in the Secret. Each one's names are kept, so that a rollback works. */
function keysOf({ metadata, data = {} }: Secret): { readonly cert: string; readonly key: string } {
  const isKubeflows = 'tls.crt' in data || metadata?.name === defaultsFor([TRAINING_GROUP]).secret;
  return isKubeflows ? { cert: 'tls.crt', key: 'tls.key' } : { cert: 'server.crt', key: 'server.key' };
}

function contentsOf(secret: Secret): SecretContents {
  const read = (key: string): string => Buffer.from(secret.data?.[key] ?? '', 'base64').toString();
  const { cert, key } = keysOf(secret);
  const issuedAt = Date.parse(secret.metadata?.annotations?.[ISSUED_AT] ?? '') || undefined;
  return { cert: read(cert), key: read(key), bundle: read('ca.crt'), issuedAt };
}

function withContents(secret: Secret, { cert, key, bundle, issuedAt = 0 }: SecretContents): Secret {
  const encode = (text: string): string => Buffer.from(text).toString('base64');
  const keys = keysOf(secret);
  // Kubeflow's operator stores its CA's key here. That key does not belong to the new CA, so it is removed.
  const { 'ca.key': stale, ...others } = secret.data ?? {};
  const annotations = { ...secret.metadata?.annotations, [ISSUED_AT]: new Date(issuedAt).toISOString() };
  return {
    ...secret,
    metadata: { ...secret.metadata, annotations },
    data: { ...others, [keys.cert]: encode(cert), [keys.key]: encode(key), 'ca.crt': encode(bundle) },
  };
}
