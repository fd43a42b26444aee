import type { Clock, Logger } from '@muster/controller-runtime';
import { ConfigError, defineResource, type KubeClient } from '@muster/kube-client';
import { type Configuration, DIGEST_ANNOTATION, hasInjector, revise, type Wanted } from './configuration.ts';

export interface RegistrarOptions {
  readonly client: Pick<KubeClient, 'get' | 'create' | 'replace'>;
  readonly wanted: readonly Wanted[];
  /** By a configuration's name, the ClusterRole with which it is to be deleted. */
  readonly owners?: Readonly<Record<string, string>> | undefined;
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

const ClusterRoles = defineResource('rbac.authorization.k8s.io/v1', 'ClusterRole', 'clusterroles', 'Cluster');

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
    const inForce = this.#inForce(wanted, stored);
    const next = revise(
      stored,
      inForce === wanted ? { ...wanted, owner: await this.#ownerOf(name, signal) } : inForce,
      ownsBundle || !hasInjector(stored) ? bundle : undefined,
    );
    if (next) {
      await client[stored ? 'replace' : 'create'](resource, next, { signal });
      log.info({ kind: resource.kind, name }, 'Registered with the API server');
    }
    this.#registered.add(wanted);
  }

  /** Rejects once the owner has gone, so that a replica which is being uninstalled registers nothing. */
  async #ownerOf(configuration: string, signal: AbortSignal): Promise<Wanted['owner']> {
    const name = this.#options.owners?.[configuration];
    if (name === undefined) return undefined;
    const role = await this.#options.client.get(ClusterRoles, { name }, { signal });
    if (!role) throw new ConfigError(`--owner names the ClusterRole ${name}, which does not exist`);
    return { apiVersion: ClusterRoles.apiVersion, kind: ClusterRoles.kind, name, uid: role.metadata.uid };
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
