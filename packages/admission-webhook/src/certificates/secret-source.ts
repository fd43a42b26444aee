import type { Clock, Logger } from '@muster/controller-runtime';
import { defineResource, type KubeClient } from '@muster/kube-client';
import type { Secret } from '@muster/kubernetes-api/core/v1';
import { homeOf, TRAINING_GROUP } from '../groups.ts';
import { assess, type Holding, overlapping } from './assess.ts';
import { issue } from './issue.ts';
import type { CertificateSource } from './source.ts';

export const Secrets = defineResource<Secret>('v1', 'Secret', 'secrets');

export interface SecretSourceOptions {
  readonly client: Pick<KubeClient, 'get' | 'create' | 'replace'>;
  readonly secret: { readonly namespace: string; readonly name: string };
  /** The name or address under which the API server calls. */
  readonly host: string;
  readonly validityMs: number;
  readonly clock: Clock;
  readonly log: Logger;
}

const ISSUED_AT = 'muster/issued-at';
/** Allows for an API server whose clock is behind ours. */
const MOST_BACKDATING_MS = 3_600_000;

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
      const save = async (next: Holding): Promise<Holding> => {
        await client[stored ? 'replace' : 'create'](Secrets, withHolding(secret, next), { signal });
        return next;
      };
      const held = holdingOf(secret);
      const now = clock.now();
      const assessment = assess(held, host, now);
      if (assessment.kind === 'keep') return held;
      if (assessment.kind === 'prune') return save({ ...held, bundle: assessment.bundle });

      const { ca, ...pair } = await issue({
        hosts: assessment.hosts,
        notBefore: now - Math.min(MOST_BACKDATING_MS, validityMs / 10),
        notAfter: now + validityMs,
      });
      // What is published counts too: replicas go on serving from memory after the Secret is deleted.
      const bundle = overlapping(ca, [held.bundle, ...published], now);
      const issued = await save({ ...pair, bundle, issuedAt: now });
      log.info({ secret: `${ref.namespace}/${ref.name}` }, `Issued a certificate, because ${assessment.why}`);
      return issued;
    },
  };
}

/** Each Go program's own keys are kept, so that it still finds them after a rollback. */
function keysOf({ metadata, data = {} }: Secret): { readonly cert: string; readonly key: string } {
  const isKubeflows = 'tls.crt' in data || metadata?.name === homeOf([TRAINING_GROUP]).secret;
  return isKubeflows ? { cert: 'tls.crt', key: 'tls.key' } : { cert: 'server.crt', key: 'server.key' };
}

function holdingOf(secret: Secret): Holding {
  const read = (key: string): string => Buffer.from(secret.data?.[key] ?? '', 'base64').toString();
  const { cert, key } = keysOf(secret);
  const issuedAt = Date.parse(secret.metadata?.annotations?.[ISSUED_AT] ?? '') || undefined;
  return { cert: read(cert), key: read(key), bundle: read('ca.crt'), issuedAt };
}

function withHolding(secret: Secret, { cert, key, bundle, issuedAt = 0 }: Holding): Secret {
  const encode = (text: string): string => Buffer.from(text).toString('base64');
  const keys = keysOf(secret);
  // Kubeflow's operator stores its CA's key, which does not fit the new CA.
  const { 'ca.key': stale, ...others } = secret.data ?? {};
  const annotations = { ...secret.metadata?.annotations, [ISSUED_AT]: new Date(issuedAt).toISOString() };
  return {
    ...secret,
    metadata: { ...secret.metadata, annotations },
    data: { ...others, [keys.cert]: encode(cert), [keys.key]: encode(key), 'ca.crt': encode(bundle) },
  };
}
