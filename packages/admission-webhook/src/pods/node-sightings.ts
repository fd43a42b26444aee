import type { Clock } from '@muster/controller-runtime';
import { defineResource, type KubeClient, type RequestOptions } from '@muster/kube-client';

export const Nodes = defineResource('v1', 'Node', 'nodes', 'Cluster');

const LOOK_AGAIN_MS = 1000;
const TRUSTED_MS = 2000;

/** Remembers for a moment that a Node exists. A watch on Nodes would cost in step with the size of the cluster. */
export class NodeSightings {
  readonly #client: Pick<KubeClient, 'get'>;
  readonly #clock: Clock;
  readonly #seen = new Map<string, { readonly at: number; looking: boolean }>();

  constructor(client: Pick<KubeClient, 'get'>, clock: Clock) {
    this.#client = client;
    this.#clock = clock;
  }

  /** Asks the API server. */
  async exists(name: string, options?: RequestOptions): Promise<boolean> {
    const at = this.#clock.elapsed();
    const node = await this.#client.get(Nodes, { name }, options);
    for (const [other, sighting] of this.#seen) if (at - sighting.at > TRUSTED_MS) this.#seen.delete(other);
    if (node) this.#seen.set(name, { at, looking: false });
    else this.#seen.delete(name);
    return node !== undefined;
  }

  /** Never waits. While the question keeps coming, the answer is renewed in the background. */
  seenLately(name: string): boolean {
    const sighting = this.#seen.get(name);
    const age = this.#clock.elapsed() - (sighting?.at ?? -Infinity);
    if (!sighting || age > TRUSTED_MS) return false;
    if (age > LOOK_AGAIN_MS && !sighting.looking) {
      sighting.looking = true;
      // If this fails the sighting runs out, and the next review meets the error itself.
      this.exists(name).catch(() => undefined);
    }
    return true;
  }
}
