import type { Clock, Logger } from '@muster/controller-runtime';
import { hasStatus, type KubeClient, Secrets } from '@muster/kube-client';
import type { Secret } from '@muster/kubernetes-api/core/v1';
import { defaultsFor, TRAINING_GROUP } from '../groups.ts';
import { RepairBackOff } from '../repair-back-off.ts';
import { isTrustedBy, signerOf } from './inspect.ts';
import { issue } from './issue.ts';
import { decideRenewal, isUsable, type SecretContents, withEarlierCAs } from './renewal.ts';
import type { CertificateSource, ServingCertificate } from './source.ts';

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
/** A Secret that loses its certificate twice within this time is being reset by a program, and not by a person. */
const RESET_AGAIN_MS = 600_000;

/**
 * Keeps a CA and a certificate in a Secret that all replicas share. Every write is conditional, so of two replicas
 * that issue at once one gets a conflict, and adopts the other's certificate on its next call.
 */
export function secretSource(options: SecretSourceOptions): CertificateSource {
  return new SecretSource(options);
}

class SecretSource implements CertificateSource {
  readonly selfIssued = true;
  readonly #options: SecretSourceOptions;
  readonly #backOff: RepairBackOff;
  /** What `obtain` last gave, and so what this replica serves or is about to. */
  #last: SecretContents | undefined;
  /** When this replica last replaced a certificate that had gone from the Secret, by `Clock.elapsed`. */
  #lostAt = -Infinity;
  #problem: string | undefined;

  constructor(options: SecretSourceOptions) {
    this.#options = options;
    this.#backOff = new RepairBackOff(options.clock);
  }

  async obtain(published: readonly string[], signal: AbortSignal): Promise<ServingCertificate> {
    const { client, secret: ref, host, clock } = this.#options;
    let found: SecretContents | undefined;
    try {
      const stored = await client.get(Secrets, ref, { signal });
      found = contentsOf(stored ?? {});
      this.#last = await this.#bringUpToDate(stored, found, published, signal);
      return this.#last;
    } catch (error) {
      // A certificate is renewed long before it ends. Until then, trouble with the Secret must not stop the webhook.
      const now = clock.now();
      const usable = [found, this.#last].find((each) => each && isUsable(each, host, now));
      if (!usable || hasStatus(error, 409) || signal.aborted) throw error;
      this.#warnOnce((error as Error).message);
      this.#last = usable;
      // Another replica may have published a newer CA, which has to stay.
      const isTrusted = isTrustedBy(published, usable.cert, now);
      return { ...usable, bundle: isTrusted ? undefined : withEarlierCAs(usable.bundle, published, now) };
    }
  }

  async #bringUpToDate(
    stored: Secret | undefined,
    found: SecretContents,
    published: readonly string[],
    signal: AbortSignal,
  ): Promise<SecretContents> {
    const { client, secret: ref, host, clock, log } = this.#options;
    const save = async (next: SecretContents): Promise<SecretContents> => {
      if (this.#backOff.mustWait) throw new Error('someone else keeps changing it back');
      const secret = withContents(stored ?? { metadata: ref }, next);
      await client[stored ? 'replace' : 'create'](Secrets, secret, { signal });
      this.#backOff.repaired();
      return next;
    };
    const now = clock.now();
    const served = this.#last && isUsable(this.#last, host, now) ? this.#last : undefined;
    const isLost = served !== undefined && !isUsable(found, host, now);
    if (isLost && clock.elapsed() - this.#lostAt < RESET_AGAIN_MS) {
      this.#lostAt = clock.elapsed();
      return save(served);
    }

    const decision = decideRenewal(found, host, now);
    if (decision.kind === 'issue') {
      // After the Secret is deleted, replicas still serve their certificate from memory. So the published CAs stay too.
      const issued = await save(
        await this.#issue(decision.hosts, [served?.bundle ?? '', found.bundle, ...published]),
      );
      if (isLost) this.#lostAt = clock.elapsed();
      log.info({ secret: `${ref.namespace}/${ref.name}` }, `Issued a certificate, because ${decision.why}`);
      return issued;
    }
    // The Secret has been replaced, as by a restore of etcd. Replicas serve the last certificate for a while yet.
    if (served && !signerOf(served.cert, found.bundle, now))
      return save({ ...found, bundle: withEarlierCAs(found.bundle, [served.bundle], now), issuedAt: now });
    if (decision.kind === 'prune') return save({ ...found, bundle: decision.bundle });
    this.#problem = undefined;
    return found;
  }

  async #issue(hosts: readonly string[], earlier: readonly string[]): Promise<SecretContents> {
    const { validityMs, clock } = this.#options;
    const now = clock.now();
    const { ca, ...pair } = await issue({
      hosts,
      notBefore: now - Math.min(MAX_BACKDATING_MS, validityMs / 10),
      notAfter: now + validityMs,
    });
    return { ...pair, bundle: withEarlierCAs(ca, earlier, now), issuedAt: now };
  }

  #warnOnce(problem: string): void {
    const { secret, log } = this.#options;
    if (problem !== this.#problem) {
      const fields = { secret: `${secret.namespace}/${secret.name}`, problem };
      log.warn(fields, 'Cannot keep the Secret up to date; serving the present certificate');
    }
    this.#problem = problem;
  }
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
