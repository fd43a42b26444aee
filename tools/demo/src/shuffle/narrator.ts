import { setTimeout as sleep } from 'node:timers/promises';
import { RemoteShuffleService, type ShuffleService, type ShuffleStatus } from '@muster/crd-schema';
import { defineResource } from '@muster/kube-client';
import { say } from '../terminal.ts';
import type { Installation } from './install.ts';

const { apiVersion, kind, plural } = RemoteShuffleService;
export const ShuffleServices = defineResource<ShuffleService>(apiVersion, kind, plural);

/** The service in the example. */
export const SERVICE = { namespace: 'default', name: 'demo' } as const;

/** Far above any step, even with several JVMs starting on a busy machine. */
const PATIENCE_MS = 5 * 60_000;

/** Something that should have happened did not. */
export class Stalled extends Error {}

/** Tells how the service's status changes while the demo waits for something. */
export class Narrator {
  readonly #installation: Installation;
  readonly #began = Date.now();
  #told: readonly string[] = [];

  constructor(installation: Installation) {
    this.#installation = installation;
  }

  tell(text: string): void {
    say(`[${((Date.now() - this.#began) / 1000).toFixed(1).padStart(5)} s] ${text}`);
  }

  /** `look` sees only a status that speaks of the current spec. The first truthy answer is the result. */
  async until<T>(what: string, look: (status: ShuffleStatus) => T | Promise<T>): Promise<NonNullable<T>> {
    const { client, signal } = this.#installation;
    const deadline = Date.now() + PATIENCE_MS;
    for (;;) {
      signal.throwIfAborted();
      const service = await client.get(ShuffleServices, SERVICE);
      if (!service) throw new Stalled('The service was deleted.');
      const { metadata, spec, status } = service;
      if (status) this.#tellNews(status);
      const isCurrent =
        status && status.observedGeneration === metadata.generation && !spec?.shuffleServer.sync;
      const found = isCurrent && (await look(status));
      if (found) return found;
      if (Date.now() > deadline) throw new Stalled(`Gave up waiting for ${what}. ${status?.reason ?? ''}`);
      await sleep(200);
    }
  }

  #tellNews({ phase, drains = [] }: ShuffleStatus): void {
    const lines = [
      `${kind} ${SERVICE.name}  ${phase}`,
      ...drains
        .filter(({ step }) => step !== 'Queued')
        .map(({ pod, step, waitingFor }) => `Pod ${pod}  ${step}: waits for ${waitingFor}`),
    ];
    for (const line of lines) if (!this.#told.includes(line)) this.tell(line);
    this.#told = lines;
  }
}
