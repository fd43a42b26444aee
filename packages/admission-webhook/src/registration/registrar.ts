import type { Clock, Logger } from '@muster/controller-runtime';
import type { KubeClient } from '@muster/kube-client';
import { type Configuration, DIGEST_ANNOTATION, hasInjector, revise, type Wanted } from './configuration.ts';

export interface RegistrarOptions {
  readonly client: Pick<KubeClient, 'get' | 'create' | 'replace'>;
  readonly wanted: readonly Wanted[];
  /** Whether to write the `caBundle` even where an annotation asks someone else to inject it. */
  readonly ownsBundle: boolean;
  readonly clock: Clock;
  readonly log: Logger;
}

/** The configurations as they were at one moment. */
export interface Registration {
  /** Their `caBundle`s, in PEM. */
  readonly published: readonly string[];
  /** Writes what differs. It rejects with a conflict if one of those has changed since that moment. */
  bringUpToDate(bundle: string | undefined): Promise<void>;
}

/** Outlasts a rolling update, after which a replica that is still here was not replaced after all. */
export const DEFERENCE_MS = 600_000;

/** Keeps the webhook configurations in place. Every replica runs one, and none needs a Lease. */
export class Registrar {
  readonly #options: RegistrarOptions;
  readonly #registered = new Set<Wanted>();
  readonly #deferringSince = new Map<Wanted, number>();

  constructor(options: RegistrarOptions) {
    this.#options = options;
  }

  async read(signal: AbortSignal): Promise<Registration> {
    const { client, wanted } = this.#options;
    const stored = await Promise.all(
      wanted.map(({ resource, name }) => client.get(resource, { name }, { signal })),
    );
    const bundles = stored
      .flatMap((each) => each?.webhooks ?? [])
      .flatMap((each) => each.clientConfig.caBundle ?? []);
    return {
      published: [...new Set(bundles)].map((bundle) => Buffer.from(bundle, 'base64').toString()),
      bringUpToDate: async (bundle) => {
        for (const [index, each] of wanted.entries()) await this.#write(each, stored[index], bundle, signal);
      },
    };
  }

  async #write(
    wanted: Wanted,
    stored: Configuration | undefined,
    bundle: string | undefined,
    signal: AbortSignal,
  ) {
    const { client, ownsBundle, log } = this.#options;
    const { resource, name } = wanted;
    const next = revise(
      stored,
      this.#inForce(wanted, stored),
      ownsBundle || !hasInjector(stored) ? bundle : undefined,
    );
    if (next) {
      await client[stored ? 'replace' : 'create'](resource, next, { signal });
      log.info({ kind: resource.kind, name }, 'Registered with the API server');
    }
    this.#registered.add(wanted);
  }

  /** The replica that started last has the say, so the old and the new ones of a rolling update do not take turns. */
  #inForce(wanted: Wanted, stored: Configuration | undefined): Wanted {
    const digest = stored?.metadata?.annotations?.[DIGEST_ANNOTATION] ?? wanted.digest;
    if (digest === wanted.digest || !this.#registered.has(wanted)) {
      this.#deferringSince.delete(wanted);
      return wanted;
    }
    const now = this.#options.clock.elapsed();
    const since = this.#deferringSince.get(wanted) ?? now;
    this.#deferringSince.set(wanted, since);
    return now - since < DEFERENCE_MS ? { ...wanted, digest, webhooks: stored?.webhooks ?? [] } : wanted;
  }
}
