import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Command, spawnChild } from '@muster/local-cluster';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import { say } from '../terminal.ts';

/** Each stream is a kubectl process. */
const MAX_STREAMS = 16;

/** Prints the output of every container run once, each line under its pod's name. */
export class LogPrinter {
  readonly #kubectl: Command;
  readonly #seen = new Set<string>();
  readonly #streams = new Map<() => unknown, Promise<unknown>>();
  #saidFull = false;

  constructor(kubectl: Command) {
    this.#kubectl = kubectl;
  }

  follow({ metadata, status }: Pod): void {
    // The log of an init container is shown only if it failed.
    const failedInits = (status?.initContainerStatuses ?? []).filter(
      ({ state }) => state?.terminated?.exitCode,
    );
    const containers = [...failedInits, ...(status?.containerStatuses ?? [])];
    for (const { name, containerID, state } of containers) {
      if (!containerID || this.#seen.has(containerID)) continue;
      if (this.#streams.size >= MAX_STREAMS) {
        if (!this.#saidFull) say(`Showing the logs of ${MAX_STREAMS} containers at a time`);
        this.#saidFull = true;
        return;
      }
      this.#seen.add(containerID);
      const source = containers.length > 1 ? `${metadata?.name}/${name}` : metadata?.name;
      // If the container's command does not exist there is no log, only this message.
      if (state?.terminated?.reason === 'StartError') say(`  ${source} | ${state.terminated.message}`);
      this.#stream(`  ${source} | `, [
        `--namespace=${metadata?.namespace}`,
        `pod/${metadata?.name}`,
        `--container=${name}`,
      ]);
    }
  }

  /** Waits for the last lines, but only briefly, since the log of a parameter server never ends. */
  async drain(signal: AbortSignal): Promise<void> {
    const limit = sleep(3_000, undefined, { signal, ref: false }).catch(() => undefined);
    await Promise.race([Promise.all(this.#streams.values()), limit]);
    await Promise.all([...this.#streams.keys()].map((kill) => kill()));
  }

  #stream(prefix: string, args: readonly string[]): void {
    const { child, kill } = spawnChild([...this.#kubectl, 'logs', '--follow', ...args], {
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    const print = async (input: NodeJS.ReadableStream | null, show: (line: string) => boolean) => {
      if (input)
        for await (const line of createInterface({ input, crlfDelay: Infinity }))
          if (show(line)) say(prefix + line);
    };
    // NotFound only means that the pod was replaced before kubectl asked for its log.
    const printed = Promise.all([
      print(child.stdout, () => true),
      print(child.stderr, (line) => !line.includes('NotFound')),
    ]);
    this.#streams.set(
      kill,
      printed.finally(() => this.#streams.delete(kill)),
    );
  }
}
