/** One child of one owner. `kind` is any text that tells its resource from the owner's others. */
export interface ChildName {
  readonly kind: string;
  readonly name: string;
}

export interface ChildIdentity extends ChildName {
  readonly uid: string;
}

/** A write under way. Tell it how the request ended. */
export interface Ticket {
  /** The server took it, at time `now`. For a creation, pass the uid that it gave the child. */
  confirm(now: number, uid?: string): void;
  /** The server refused it or never answered, so no watch event is owed. */
  withdraw(): void;
}

export type Standing =
  | { readonly met: true }
  /** Look again at `expiresAt` even if no event comes. */
  | { readonly met: false; readonly pending: number; readonly expiresAt: number };

interface Awaited {
  readonly kind: string;
  /** Of a creation, unknown until the server answers. */
  uid?: string | undefined;
  /** Uids that the watch showed under this name before the answer came. */
  early?: string[];
  confirmedAt?: number;
}

interface Ledger {
  readonly awaited: Map<string, Awaited>;
  raisedAt: number;
}

export const DEFAULT_EXPIRY_MS = 5 * 60_000;

const creationKey = ({ kind, name }: ChildName): string => `+${kind}/${name}`;
const deletionKey = ({ uid }: ChildIdentity): string => `-${uid}`;

/**
 * Answers "does my cache show everything that I wrote for this owner?". Owners are named by uid, so one that is
 * created again under the same name inherits nothing. Times are milliseconds on any one steady clock.
 */
export class Expectations {
  readonly #ledgers = new Map<string, Ledger>();
  readonly #expiryMs: number;

  constructor({ expiryMs = DEFAULT_EXPIRY_MS }: { readonly expiryMs?: number } = {}) {
    this.#expiryMs = expiryMs;
  }

  /** The number of owners that wait for something. */
  get size(): number {
    return this.#ledgers.size;
  }

  /** Call before sending the request: its watch event can come before its answer. */
  expectCreation(owner: string, child: ChildName, now: number): Ticket {
    return this.#raise(owner, creationKey(child), { kind: child.kind }, now);
  }

  /** Call before sending the request. */
  expectDeletion(owner: string, child: ChildIdentity, now: number): Ticket {
    return this.#raise(owner, deletionKey(child), { kind: child.kind, uid: child.uid }, now);
  }

  /** The cache now holds this child. Another uid under the awaited name does not count. */
  sawChild(owner: string, child: ChildIdentity): void {
    const key = creationKey(child);
    const awaited = this.#ledgers.get(owner)?.awaited.get(key);
    if (!awaited) return;
    if (awaited.uid === undefined) (awaited.early ??= []).push(child.uid);
    else if (awaited.uid === child.uid) this.#lower(owner, key);
  }

  /** The cache shows this child terminating, or has dropped it. Returns whether that was awaited. */
  sawDeletion(owner: string, child: ChildIdentity): boolean {
    return this.#lower(owner, deletionKey(child));
  }

  /**
   * The cache was filled from a list that began at `startedAt`. It shows the outcome of every write confirmed before
   * then, including children that came and went while no watch was open. Returns the owners that waited for one.
   */
  sawList(kind: string, startedAt: number): string[] {
    const owners = new Set<string>();
    for (const [owner, { awaited }] of this.#ledgers) {
      for (const [key, each] of awaited) {
        if (each.kind !== kind || (each.confirmedAt ?? Infinity) >= startedAt) continue;
        this.#lower(owner, key);
        owners.add(owner);
      }
    }
    return [...owners];
  }

  /** Met once nothing is awaited, or once the newest write is so old that its event will not come. */
  check(owner: string, now: number): Standing {
    const ledger = this.#ledgers.get(owner);
    if (!ledger) return { met: true };
    const expiresAt = ledger.raisedAt + this.#expiryMs;
    if (now < expiresAt) return { met: false, pending: ledger.awaited.size, expiresAt };
    this.forget(owner);
    return { met: true };
  }

  /** Call when the owner is gone. */
  forget(owner: string): void {
    this.#ledgers.delete(owner);
  }

  #raise(owner: string, key: string, awaited: Awaited, now: number): Ticket {
    const ledger = this.#ledgers.get(owner) ?? { awaited: new Map<string, Awaited>(), raisedAt: now };
    ledger.raisedAt = now;
    ledger.awaited.set(key, awaited);
    this.#ledgers.set(owner, ledger);

    // A late answer must not settle a newer write to the same child.
    const withdraw = (): void => {
      if (this.#ledgers.get(owner)?.awaited.get(key) === awaited) this.#lower(owner, key);
    };
    return {
      withdraw,
      confirm(at, uid) {
        awaited.uid ??= uid;
        awaited.confirmedAt = at;
        if (awaited.uid !== undefined && awaited.early?.includes(awaited.uid)) withdraw();
      },
    };
  }

  #lower(owner: string, key: string): boolean {
    const awaited = this.#ledgers.get(owner)?.awaited;
    if (!awaited?.delete(key)) return false;
    if (awaited.size === 0) this.forget(owner);
    return true;
  }
}
