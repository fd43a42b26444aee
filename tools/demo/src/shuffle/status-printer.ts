import { setTimeout as sleep } from 'node:timers/promises';
import { RemoteShuffleService, type ShuffleService, type ShuffleStatus } from '@muster/crd-schema';
import { defineResource } from '@muster/kube-client';
import { say } from '../terminal.ts';
import type { Installation } from './install.ts';

const { apiVersion, kind, plural } = RemoteShuffleService;
export const ShuffleServices = defineResource<ShuffleService>(apiVersion, kind, plural);

/** The RemoteShuffleService of the example. */
export const SERVICE = { namespace: 'default', name: 'demo' } as const;

/** Far longer than any step takes, even with several JVMs starting on a busy machine. */
const MAX_WAIT_MS = 5 * 60_000;

/** A wait timed out, or the RemoteShuffleService was deleted during it. */
export class WaitFailed extends Error {}

/** Prints the changes of the RemoteShuffleService's status while the demo waits for something. */
export class StatusPrinter {
  readonly #installation: Installation;
  readonly #began = Date.now();
  #printed: readonly string[] = [];

  constructor(installation: Installation) {
    this.#installation = installation;
  }

  print(text: string): void {
    say(`[${((Date.now() - this.#began) / 1000).toFixed(1).padStart(5)} s] ${text}`);
  }

  /**
   * Polls until `check` gives a truthy value, and resolves to it. `check` is given only a status that is up to date
   * with the spec.
   */
  async until<T>(what: string, check: (status: ShuffleStatus) => T | Promise<T>): Promise<NonNullable<T>> {
    const { client, signal } = this.#installation;
    const deadline = Date.now() + MAX_WAIT_MS;
    for (;;) {
      signal.throwIfAborted();
      const service = await client.get(ShuffleServices, SERVICE);
      if (!service) throw new WaitFailed('The RemoteShuffleService was deleted.');
      const { metadata, spec, status } = service;
      if (status) this.#printChanges(status);
      const isCurrent =
        status && status.observedGeneration === metadata.generation && !spec?.shuffleServer.sync;
      const found = isCurrent && (await check(status));
      if (found) return found;
      if (Date.now() > deadline) throw new WaitFailed(`Gave up waiting for ${what}. ${status?.reason ?? ''}`);
      await sleep(200);
    }
  }

  #printChanges({ phase, drains = [] }: ShuffleStatus): void {
    const lines = [
      `${kind} ${SERVICE.name}  ${phase}`,
      ...drains
        .filter(({ step }) => step !== 'Queued')
        .map(({ pod, step, waitingFor }) => `Pod ${pod}  ${step}: waits for ${waitingFor}`),
    ];
    for (const line of lines) if (!this.#printed.includes(line)) this.print(line);
    this.#printed = lines;
  }
}
