import { isDeepStrictEqual } from 'node:util';
import type { Informer } from '@muster/controller-runtime';
import type { ResourceDefinition } from '@muster/crd-schema';
import { findNameHolders, readFleetLogs } from '@muster/diagnosis';
import type { KubeObject, Stored } from '@muster/kube-client';
import { matchesAny } from '../cluster/refs.ts';
import { Watches } from '../cluster/watches.ts';
import { storedObjectOf, type Workload, workloadOf } from '../cluster/workload.ts';
import type { Context } from '../context.ts';
import { ConnectionCheck } from './connection-check.ts';
import { byImportance, type ListedEntry, listedEntry, unseenBy, withLookup } from './entry.ts';
import type { Fleet, FleetEntry, FleetSelection } from './fleet.ts';
import { type FleetList, listFleet, trimWorkload, WHOLE_LIST } from './list-fleet.ts';
import { RepeatedLookup } from './repeated-lookup.ts';
import { WatchedLists } from './watched-lists.ts';

/** Time alone can change a cause, as when a grace period ends, and a summary says how long ago things happened. */
const REFRESH_MS = { unsettled: 10_000, settled: 60_000 };
const NAME_LOOKUP_MS = 15_000;
const LOG_LOOKUP_MS = 2 * 60_000;

/**
 * Yields the fleet once it has been read in full, and again whenever it or its `connectionProblem` changes, until the
 * context is closed. An entry that has not changed is the same object as before. It throws as `readFleet` does.
 */
export async function* watchFleet(context: Context, selection: FleetSelection): AsyncGenerator<Fleet, void> {
  const scope = await listFleet(context, selection, { isProbe: true });
  const watches = new Watches(context);
  const live = new LiveFleet(context, watches, selection, scope);
  while (await watches.nextUpdate()) {
    const fleet = await live.update();
    if (fleet && !context.signal.aborted) yield fleet;
  }
}

interface Diagnosed extends ListedEntry {
  readonly refreshAt: number;
  /** `entry`, with what the lookups found. */
  shown?: FleetEntry | undefined;
}

class LiveFleet {
  readonly #context: Context;
  readonly #selection: FleetSelection;
  readonly #scope: FleetList;
  readonly #informers: Map<ResourceDefinition, Informer<Stored<KubeObject>>>;
  readonly #lists: WatchedLists;
  readonly #connection: ConnectionCheck;
  readonly #names: RepeatedLookup;
  readonly #logs: RepeatedLookup;
  /** By uid. */
  #diagnosed = new Map<string, Diagnosed>();
  #last: Fleet | undefined;

  constructor(context: Context, watches: Watches, selection: FleetSelection, scope: FleetList) {
    this.#context = context;
    this.#selection = selection;
    this.#scope = scope;
    const options = { namespace: scope.namespace, labelSelector: selection.labelSelector, ...WHOLE_LIST };
    this.#informers = new Map(
      scope.listed.map((resource) => [resource, watches.inform({ resource, trim: trimWorkload }, options)]),
    );
    this.#lists = new WatchedLists(context, watches, scope.namespace);
    this.#connection = new ConnectionCheck(
      context,
      [...this.#informers.values()],
      () => this.#lists.informers,
    );
    const onResult = (uid: string): void => {
      const diagnosed = this.#diagnosed.get(uid);
      if (diagnosed) diagnosed.shown = undefined;
      watches.notify();
    };
    this.#names = new RepeatedLookup(context, findNameHolders, NAME_LOOKUP_MS, onResult);
    this.#logs = new RepeatedLookup(context, readFleetLogs, LOG_LOOKUP_MS, onResult);
  }

  /** Gives the fleet if it has changed since the last call. */
  async update(): Promise<Fleet | undefined> {
    const last = this.#last;
    if (!last && ![...this.#informers.values()].every(({ isCaughtUp }) => isCaughtUp)) return undefined;
    const connectionProblem = this.#connection.check();
    // Objects that are no longer updated would look ever worse: a Lease, for one, would seem to expire.
    if (last && connectionProblem) {
      if (connectionProblem === last.connectionProblem) return undefined;
      return (this.#last = { ...last, connectionProblem });
    }
    await this.#diagnoseChanged();
    const jobs = () => byImportance(this.#diagnosed.values());
    const lookups = Promise.all([this.#names.runIfDue(jobs), this.#logs.runIfDue(jobs)]);
    if (!last) await lookups;

    const entries = [...this.#diagnosed].map(([uid, each]) => (each.shown ??= this.#withLookups(uid, each)));
    const isSame =
      last?.entries.length === entries.length && entries.every((entry, at) => entry === last.entries[at]);
    if (isSame && !last.connectionProblem) return undefined;
    const { namespace, unseen } = this.#scope;
    return (this.#last = { namespace, entries, unseen: [...unseen, ...unseenBy(entries)] });
  }

  async #diagnoseChanged(): Promise<void> {
    const { clock } = this.#context;
    const changed = this.#lists.takeChanged();
    const diagnosed = new Map<string, Diagnosed>();
    for (const workload of this.#workloads()) {
      const { uid } = workload.object.metadata;
      const old = this.#diagnosed.get(uid);
      const isCurrent =
        old &&
        storedObjectOf(old.entry.workload) === storedObjectOf(workload) &&
        !changed.has(uid) &&
        clock.elapsed() < old.refreshAt;
      diagnosed.set(uid, isCurrent ? old : await this.#diagnose(workload, old));
    }
    for (const uid of this.#diagnosed.keys()) if (!diagnosed.has(uid)) this.#lists.forget(uid);
    this.#diagnosed = diagnosed;
  }

  async #diagnose(workload: Workload, old: Diagnosed | undefined): Promise<Diagnosed> {
    const { clock } = this.#context;
    const { uid } = workload.object.metadata;
    const fresh = await listedEntry(this.#lists.readBy(uid), workload, clock.now());
    const isSettled = ['fine', 'failed'].includes(fresh.entry.diagnosis.outlook);
    const refreshAt = clock.elapsed() + (isSettled ? REFRESH_MS.settled : REFRESH_MS.unsettled);
    const shown = this.#withLookups(uid, fresh);
    return {
      ...fresh,
      refreshAt,
      shown: old?.shown && isDeepStrictEqual(old.shown, shown) ? old.shown : shown,
    };
  }

  #withLookups(uid: string, { entry, listed }: ListedEntry): FleetEntry {
    const [name, log] = [this.#names.resultFor(uid, listed), this.#logs.resultFor(uid, listed)];
    return withLookup(entry, name?.diagnosis.cause === 'NameTaken' ? name : log);
  }

  #workloads(): Workload[] {
    return [...this.#informers]
      .flatMap(([kind, informer]) => [...informer.values()].map((object) => workloadOf(kind, object)))
      .filter((workload) => matchesAny(workload, this.#selection.refs ?? [{}]));
  }
}
