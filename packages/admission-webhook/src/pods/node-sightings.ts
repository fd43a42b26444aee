import type { Clock } from '@muster/controller-runtime';
import { defineResource, type KubeClient, type RequestOptions } from '@muster/kube-client';

export const Nodes = defineResource('v1', 'Node', 'nodes', 'Cluster');

const LOOK_AGAIN_MS = 1000;
const TRUSTED_MS = 2000;
const LOOK_MS = 5000;

/** Remembers for a moment that a Node exists. A watch on Nodes would cost in step with the size of the cluster. */
export class NodeSightings {
  readonly #client: Pick<KubeClient, 'get'>;
  readonly #clock: Clock;
  readonly #seenAt = new Map<string, number>();
  readonly #looks = new Map<string, Promise<boolean>>();

  constructor(client: Pick<KubeClient, 'get'>, clock: Clock) {
    this.#client = client;
    this.#clock = clock;
  }

  /** Asks the API server. */
  async exists(name: string, options?: RequestOptions): Promise<boolean> {
    const node = await this.#client.get(Nodes, { name }, options);
    const now = this.#clock.elapsed();
    for (const [other, at] of this.#seenAt) if (now - at > TRUSTED_MS) this.#seenAt.delete(other);
    if (node) this.#seenAt.set(name, now);
    else this.#seenAt.delete(name);
    return node !== undefined;
  }

  /** False also for an error. While the question keeps coming, the answer is renewed in the background. */
  async seenLately(name: string): Promise<boolean> {
    const age = this.#clock.elapsed() - (this.#seenAt.get(name) ?? -Infinity);
    const look = age > LOOK_AGAIN_MS && this.#look(name);
    return age <= TRUSTED_MS || look;
  }

  /** One request for all who ask, or a slow API server would be sent ever more of them. */
  #look(name: string): Promise<boolean> {
    const look =
      this.#looks.get(name) ??
      this.exists(name, { priority: 'urgent', timeoutMs: LOOK_MS })
        .catch(() => false)
        .finally(() => this.#looks.delete(name));
    this.#looks.set(name, look);
    return look;
  }
}
