/** One child of one owner. `kind` is any text that tells its resource from the owner's others. */
export interface ChildName {
  readonly kind: string;
  readonly name: string;
}

export interface ChildIdentity extends ChildName {
  readonly uid: string;
}

/** A write whose request is in flight. Call one of these methods when the request ends. */
export interface PendingWrite {
  /** The API server accepted the write, at time `now`. For a creation, pass the uid that it gave the child. */
  confirm(now: number, uid?: string): void;
  /** The API server refused the write or never answered, so no watch event is expected. */
  withdraw(): void;
}

export type ExpectationStatus =
  | { readonly met: true }
  /** Check again at `expiresAt` even if no event comes. */
  | { readonly met: false; readonly pending: number; readonly expiresAt: number };

interface Awaited {
  readonly kind: string;
  /** For a creation, this is unknown until the API server answers. */
  uid?: string | undefined;
  /** Uids that the watch showed under this name before the answer came. */
  uidsSeenEarly?: string[];
  confirmedAt?: number;
}

interface OwnerExpectations {
  readonly awaited: Map<string, Awaited>;
  lastWriteAt: number;
}

export const DEFAULT_EXPIRY_MS = 5 * 60_000;

const creationKey = ({ kind, name }: ChildName): string => `+${kind}/${name}`;
const deletionKey = ({ uid }: ChildIdentity): string => `-${uid}`;

/**
 * Answers "does my cache show everything that I wrote for this owner?". Owners are named by uid, so one that is
 * created again under the same name inherits nothing. Times are milliseconds on any one monotonic clock.
 */
export class Expectations {
  readonly #byOwner = new Map<string, OwnerExpectations>();
  readonly #expiryMs: number;

  constructor({ expiryMs = DEFAULT_EXPIRY_MS }: { readonly expiryMs?: number } = {}) {
    this.#expiryMs = expiryMs;
  }

  /** The number of owners that wait for something. */
  get size(): number {
    return this.#byOwner.size;
  }

  /** Call before sending the request: its watch event can come before its answer. */
  expectCreation(owner: string, child: ChildName, now: number): PendingWrite {
    return this.#add(owner, creationKey(child), { kind: child.kind }, now);
  }

  /** Call before sending the request. */
  expectDeletion(owner: string, child: ChildIdentity, now: number): PendingWrite {
    return this.#add(owner, deletionKey(child), { kind: child.kind, uid: child.uid }, now);
  }

  /** The cache now holds this child. Another uid under the awaited name does not count. */
  observeChild(owner: string, child: ChildIdentity): void {
    const key = creationKey(child);
    const awaited = this.#byOwner.get(owner)?.awaited.get(key);
    if (!awaited) return;
    if (awaited.uid === undefined) (awaited.uidsSeenEarly ??= []).push(child.uid);
    else if (awaited.uid === child.uid) this.#remove(owner, key);
  }

  /** The cache shows this child terminating, or has dropped it. Returns whether that was awaited. */
  observeDeletion(owner: string, child: ChildIdentity): boolean {
    return this.#remove(owner, deletionKey(child));
  }

  /**
   * The cache was filled from a list that began at `startedAt`. It shows the outcome of every write confirmed before
   * then, including children that came and went while no watch was open. Returns the owners that waited for one.
   */
  observeList(kind: string, startedAt: number): string[] {
    const owners = new Set<string>();
    for (const [owner, { awaited }] of this.#byOwner) {
      for (const [key, each] of awaited) {
        if (each.kind !== kind || (each.confirmedAt ?? Infinity) >= startedAt) continue;
        this.#remove(owner, key);
        owners.add(owner);
      }
    }
    return [...owners];
  }

  /** The expectations are met once nothing is awaited, or once the newest write is so old that its event must have been lost. */
  check(owner: string, now: number): ExpectationStatus {
    const expected = this.#byOwner.get(owner);
    if (!expected) return { met: true };
    const expiresAt = expected.lastWriteAt + this.#expiryMs;
    if (now < expiresAt) return { met: false, pending: expected.awaited.size, expiresAt };
    this.forget(owner);
    return { met: true };
  }

  /** Call when the owner is gone. */
  forget(owner: string): void {
    this.#byOwner.delete(owner);
  }

  /** @deprecated Use `observeChild`. */
  sawChild(owner: string, child: ChildIdentity): void {
    this.observeChild(owner, child);
  }

  /** @deprecated Use `observeDeletion`. */
  sawDeletion(owner: string, child: ChildIdentity): boolean {
    return this.observeDeletion(owner, child);
  }

  /** @deprecated Use `observeList`. */
  sawList(kind: string, startedAt: number): string[] {
    return this.observeList(kind, startedAt);
  }

  #add(owner: string, key: string, awaited: Awaited, now: number): PendingWrite {
    const expected = this.#byOwner.get(owner) ?? { awaited: new Map<string, Awaited>(), lastWriteAt: now };
    expected.lastWriteAt = now;
    expected.awaited.set(key, awaited);
    this.#byOwner.set(owner, expected);

    // A late answer must not settle a newer write to the same child.
    const withdraw = (): void => {
      if (this.#byOwner.get(owner)?.awaited.get(key) === awaited) this.#remove(owner, key);
    };
    return {
      withdraw,
      confirm(at, uid) {
        awaited.uid ??= uid;
        awaited.confirmedAt = at;
        if (awaited.uid !== undefined && awaited.uidsSeenEarly?.includes(awaited.uid)) withdraw();
      },
    };
  }

  #remove(owner: string, key: string): boolean {
    const awaited = this.#byOwner.get(owner)?.awaited;
    if (!awaited?.delete(key)) return false;
    if (awaited.size === 0) this.forget(owner);
    return true;
  }
}
