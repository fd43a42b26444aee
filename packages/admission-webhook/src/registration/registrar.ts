import type { Clock, Logger } from '@muster/controller-runtime';
import { ConfigError, defineResource, type KubeClient } from '@muster/kube-client';
import {
  type Configuration,
  DIGEST_ANNOTATION,
  hasInjector,
  updatedConfiguration,
  type WantedConfiguration,
} from './configuration.ts';

export interface RegistrarOptions {
  readonly client: Pick<KubeClient, 'get' | 'create' | 'replace'>;
  readonly wanted: readonly WantedConfiguration[];
  /**
   * Maps a webhook configuration's name to the ClusterRole that owns it. Deleting that role deletes the configuration.
   */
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

/**
 * How long a replica accepts another replica's different registration. It is longer than a rolling update, so a replica
 * that still runs after this time was not replaced, and registers its own again.
 */
export const ACCEPT_OTHER_REPLICA_MS = 600_000;

const ClusterRoles = defineResource('rbac.authorization.k8s.io/v1', 'ClusterRole', 'clusterroles', 'Cluster');

/** Keeps the webhook configurations in place. Every replica runs one, and none needs a Lease. */
export class Registrar {
  readonly #options: RegistrarOptions;
  readonly #registered = new Set<WantedConfiguration>();
  readonly #acceptingOtherSince = new Map<WantedConfiguration, number>();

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
    wanted: WantedConfiguration,
    stored: Configuration | undefined,
    bundle: string | undefined,
    signal: AbortSignal,
  ) {
    const { client, ownsBundle, log } = this.#options;
    const { resource, name } = wanted;
    const effective = this.#effective(wanted, stored);
    const next = updatedConfiguration(
      stored,
      effective === wanted ? { ...wanted, owner: await this.#ownerOf(name, signal) } : effective,
      ownsBundle || !hasInjector(stored) ? bundle : undefined,
    );
    if (next) {
      await client[stored ? 'replace' : 'create'](resource, next, { signal });
      log.info({ kind: resource.kind, name }, 'Registered with the API server');
    }
    this.#registered.add(wanted);
  }

  /**
   * Rejects if the owning ClusterRole has been deleted, so that a replica which is being uninstalled registers nothing.
   */
  async #ownerOf(configuration: string, signal: AbortSignal): Promise<WantedConfiguration['owner']> {
    const name = this.#options.owners?.[configuration];
    if (name === undefined) return undefined;
    const role = await this.#options.client.get(ClusterRoles, { name }, { signal });
    if (!role) throw new ConfigError(`--owner names the ClusterRole ${name}, which does not exist`);
    return { apiVersion: ClusterRoles.apiVersion, kind: ClusterRoles.kind, name, uid: role.metadata.uid };
  }

  /**
   * The registration of the replica that started last wins. Otherwise the old and the new replicas of a rolling update
   * would keep overwriting each other.
   */
  #effective(wanted: WantedConfiguration, stored: Configuration | undefined): WantedConfiguration {
    const digest = stored?.metadata?.annotations?.[DIGEST_ANNOTATION] ?? wanted.digest;
    if (digest === wanted.digest || !this.#registered.has(wanted)) {
      this.#acceptingOtherSince.delete(wanted);
      return wanted;
    }
    const now = this.#options.clock.elapsed();
    const since = this.#acceptingOtherSince.get(wanted) ?? now;
    this.#acceptingOtherSince.set(wanted, since);
    return now - since < ACCEPT_OTHER_REPLICA_MS
      ? { ...wanted, digest, webhooks: stored?.webhooks ?? [] }
      : wanted;
  }
}
