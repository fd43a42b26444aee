import type { Clock } from '@muster/controller-runtime';
import { Pods, type Stored } from '@muster/kube-client';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import type { LogSelection } from '../wrapper/container-log.ts';
import type { History } from './history.ts';

/** An HTTP status, with the log or else with the message of the error. */
export interface LogAnswer {
  readonly status: number;
  readonly text: string;
}

/** The log of one pod's main container. */
export interface PodLog {
  /** When its command wrote its last line, if it no longer writes. */
  readonly silentSince: number | undefined;
  silence(): void;
  read(selection: LogSelection): LogAnswer;
}

/** The logs of pods. Each pod writes lines all the time, until it is silenced. */
export class PodLogs {
  readonly #history: History;
  readonly #clock: Clock;
  /** By uid. */
  readonly #logs = new Map<string, PodLog>();

  constructor(history: History, clock: Clock) {
    this.#history = history;
    this.#clock = clock;
  }

  /** For a pod whose log holds more than its command's lines. */
  set({ metadata: { uid } }: Stored<Pod>, log: PodLog): void {
    this.#logs.set(uid, log);
  }

  silence(pod: Stored<Pod>): void {
    this.#logOf(pod).silence();
  }

  silentSince(pod: Stored<Pod>): number | undefined {
    return this.#logOf(pod).silentSince;
  }

  read(namespace: string | undefined, name: string, selection: LogSelection): LogAnswer {
    const pod = this.#history.get(Pods, namespace, name);
    return pod ? this.#logOf(pod).read(selection) : { status: 404, text: `pods "${name}" not found` };
  }

  #logOf(pod: Stored<Pod>): PodLog {
    const log = this.#logs.get(pod.metadata.uid) ?? new PlainLog(this.#clock);
    this.set(pod, log);
    return log;
  }
}

/** It gives only the last line of the time that is asked for. */
class PlainLog implements PodLog {
  silentSince: number | undefined;
  readonly #clock: Clock;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  silence(): void {
    this.silentSince ??= this.#clock.now();
  }

  read({ sinceSeconds = Infinity }: LogSelection): LogAnswer {
    const silentMs = this.#clock.now() - (this.silentSince ?? Infinity);
    return { status: 200, text: silentMs < sinceSeconds * 1000 ? 'step\n' : '' };
  }
}
