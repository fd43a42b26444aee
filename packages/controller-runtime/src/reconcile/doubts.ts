import { isDeepStrictEqual } from 'node:util';
import { ApiError, type KubeObject, type Stored, TransportError } from '@muster/kube-client';

/** Whether a write that failed this way is sure not to have happened. A timeout in etcd comes as a plain 500. */
export function wasRefused(error: unknown): boolean {
  if (error instanceof ApiError) return error.status < 500;
  return !(error instanceof TransportError && error.sent);
}

export interface Doubt {
  /** Whether the owner shows what was written. */
  readonly shows: (owner: Stored<KubeObject>) => boolean;
  readonly onLanded: () => void;
}

export function annotationDoubt(annotations: Readonly<Record<string, unknown>>, onLanded: () => void): Doubt {
  const entries = Object.entries(annotations);
  const shows: Doubt['shows'] = ({ metadata }) =>
    entries.length > 0 && entries.every(([key, text]) => metadata.annotations?.[key] === text);
  return { shows, onLanded };
}

export function statusDoubt(status: unknown, onLanded: () => void): Doubt {
  // As it was sent, without its undefined fields.
  const sent: unknown = JSON.parse(JSON.stringify(status));
  return { shows: (owner) => isDeepStrictEqual((owner as { status?: unknown }).status, sent), onLanded };
}

/** Writes to one owner whose outcome is unknown. All were made on one version of it, so at most one can land. */
export class Doubts {
  #doubts: Doubt[] = [];
  #version: string | undefined;

  /** The version that they were made on, if there are any. While the owner has it, they may still be on their way. */
  get version(): string | undefined {
    return this.#version;
  }

  raise(version: string, doubt?: Doubt): void {
    if (version !== this.#version) this.#doubts = [];
    this.#version = version;
    if (doubt) this.#doubts.push(doubt);
  }

  /** A later write has made this version, so none of them can land any more. */
  drop(version: string): void {
    if (version !== this.#version) [this.#doubts, this.#version] = [[], undefined];
  }

  /** Takes the owner as the API server has just given it. */
  resolve(owner: Stored<KubeObject>): void {
    if (owner.metadata.resourceVersion === this.#version) return;
    // Several tries of one write all match, and only one has landed.
    const landed = this.#doubts.splice(0).findLast(({ shows }) => shows(owner));
    landed?.onLanded();
    this.#version = undefined;
  }
}
