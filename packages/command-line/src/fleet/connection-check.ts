import type { Informer } from '@muster/controller-runtime';
import { type KubeObject, Pods, type Stored, TransportError } from '@muster/kube-client';
import type { Context } from '../context.ts';

const PROBE_INTERVAL_MS = 15_000;
const PROBE_TIMEOUT_MS = 10_000;
/** Twice the longest that an informer backs off. */
const RECONNECT_MS = 30_000;

type Informers = readonly Informer<Stored<KubeObject>>[];

/** A CRD that has been removed, or a permission that was never given, says nothing about the connection. */
const outageAmong = (informers: Informers): string | undefined =>
  informers.find(({ failure }) => failure?.cause === 'other')?.failure?.problem;

/**
 * Whether a live fleet is current. A watch whose packets are dropped, as when a laptop leaves its VPN, looks like a
 * quiet one for minutes, so a small request is also sent now and then.
 */
export class ConnectionCheck {
  readonly #context: Context;
  readonly #workloads: Informers;
  readonly #related: () => Informers;
  #probeAt: number;
  #probeProblem: string | undefined;
  #relatedFailingSince: number | undefined;

  constructor(context: Context, workloads: Informers, related: () => Informers) {
    this.#context = context;
    this.#workloads = workloads;
    this.#related = related;
    this.#probeAt = context.clock.elapsed() + PROBE_INTERVAL_MS;
  }

  /** Gives the present problem, and starts a probe if one is due. */
  check(): string | undefined {
    const now = this.#context.clock.elapsed();
    if (now >= this.#probeAt) void this.#probe();
    const problem = this.#probeProblem ?? outageAmong(this.#workloads);
    // Informers notice an outage, and its end, one by one, and a crash loop would look healthy while the pods' informer
    // is behind. One that goes on failing alone has a problem of its own, and the fleet then does without its list.
    const related = outageAmong(this.#related().filter(({ reached }) => reached !== ''));
    this.#relatedFailingSince = related && !problem ? (this.#relatedFailingSince ?? now) : undefined;
    return problem ?? (now - (this.#relatedFailingSince ?? now) < RECONNECT_MS ? related : undefined);
  }

  async #probe(): Promise<void> {
    const { client, clock } = this.#context;
    this.#probeAt = Infinity;
    const problem = await client.serves(Pods, { timeoutMs: PROBE_TIMEOUT_MS }).then(
      () => undefined,
      (error: unknown) => (error instanceof TransportError ? error.message : undefined),
    );
    // The old watches may be on connections that will never deliver again.
    if (this.#probeProblem && !problem)
      for (const informer of [...this.#workloads, ...this.#related()]) void informer.catchUp();
    this.#probeProblem = problem;
    this.#probeAt = clock.elapsed() + (problem ? PROBE_INTERVAL_MS / 5 : PROBE_INTERVAL_MS);
  }
}
