import type { Stored } from '@muster/kube-client';
import type { Pod } from '@muster/kubernetes-api/core/v1';

/** One run of a main container's command, with all of its children. */
export interface Process {
  readonly pod: Stored<Pod>;
  /** What it finds in `MUSTER_ATTEMPT`, or in its pod's annotation. A pod that has neither is of the first. */
  readonly attempt: number;
  /** Set under a wrapper: makes the command exit by itself. */
  readonly exit?: (code: number) => void;
}

/** A wrapper's container has exited with an error, and the kubelet is to start it again. */
export interface Crash {
  /** The last attempt that it may end. That is the next one if the wrapper was waiting. */
  readonly attempt: number;
  readonly exitCode: number;
}

interface Listener {
  started?(process: Process): void;
  /** The command itself has ended, although its children may live on. `failed` is false if it was told to stop. */
  exited?(process: Process, outcome: 'succeeded' | 'failed' | 'stopped'): void;
}

/** What really runs on one node, whatever the API server has been told. */
export class Processes {
  readonly live = new Set<Process>();
  /** By the pod's uid, and then by the restart count of the container that crashed. */
  readonly #crashes = new Map<string, Crash[]>();
  readonly #listeners: Listener[] = [];

  follow(listener: Listener): void {
    this.#listeners.push(listener);
  }

  start(process: Process): void {
    for (const listener of this.#listeners) listener.started?.(process);
    this.live.add(process);
  }

  noteExit(process: Process, outcome: 'succeeded' | 'failed' | 'stopped'): void {
    for (const listener of this.#listeners) listener.exited?.(process, outcome);
  }

  in({ metadata: { uid } }: Stored<Pod>): Process | undefined {
    return [...this.live].find(({ pod }) => pod.metadata.uid === uid);
  }

  crashesOf({ metadata: { uid } }: Stored<Pod>): Crash[] {
    const crashes = this.#crashes.get(uid) ?? [];
    this.#crashes.set(uid, crashes);
    return crashes;
  }
}
