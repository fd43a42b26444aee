import type { Informer } from '@muster/controller-runtime';
import { type KubeObject, Pods, type Stored, TransportError } from '@muster/kube-client';
import type { Context } from '../context.ts';

const PROBE_INTERVAL_MS = 15_000;
const PROBE_TIMEOUT_MS = 10_000;

type Informers = readonly Informer<Stored<KubeObject>>[];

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

  /** The fleet can do without the `related` informers, so their failures are no problem of the connection. */
  constructor(context: Context, workloads: Informers, related: () => Informers) {
    this.#context = context;
    this.#workloads = workloads;
    this.#related = related;
    this.#probeAt = context.clock.elapsed() + PROBE_INTERVAL_MS;
  }

  /** Gives the present problem, and starts a probe if one is due. */
  check(): string | undefined {
    if (this.#context.clock.elapsed() >= this.#probeAt) void this.#probe();
    // A CRD that has been removed says nothing about the connection, or about the other kinds.
    const failure = this.#workloads.find(
      (each) => each.failure && each.failure.cause !== 'not-served',
    )?.failure;
    return this.#probeProblem ?? failure?.problem;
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
