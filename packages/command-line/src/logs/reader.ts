import { hasStatus, type LogOptions } from '@muster/kube-client';
import type { ContainerRun, Replica } from '../cluster/replica.ts';
import type { Context } from '../context.ts';
import { CommandError, ExitCode } from '../exit.ts';
import { plural } from '../terminal/text.ts';
import { Cursor, entriesOf, type Entry } from './entries.ts';
import type { Merger } from './merger.ts';

export interface ReaderOptions extends Pick<
  LogOptions,
  'container' | 'previous' | 'sinceSeconds' | 'tailLines'
> {
  /** The container to read where neither the user nor the pod names one. */
  readonly mainContainer: string | undefined;
  readonly connections: number;
}

/** Merging needs every log at hand. Past this many characters in all, each keeps only its end. */
const MERGE_ROOM = 256 * 1024 * 1024;
/** What an entry takes besides its text. */
const ENTRY_COST = 200;
const MOST_HELD = 10_000;

/** Reads replicas' logs into a merger, and remembers how far, so that no line comes twice. */
export class Reader {
  readonly #context: Context;
  readonly #merger: Merger;
  readonly #options: ReaderOptions;
  readonly #cursors = new Map<string, Cursor>();
  /** By uid: the last run of the container that was read to its end. */
  readonly #finished = new Map<string, number>();
  /** `--tail` and `--since` are for the pods that were there at first. Later ones are read whole. */
  #original: ReadonlySet<string> | undefined;

  constructor(context: Context, merger: Merger, options: ReaderOptions) {
    this.#context = context;
    this.#merger = merger;
    this.#options = options;
  }

  containerOf({ containers, defaultContainer }: Replica): ContainerRun | undefined {
    const { container, mainContainer } = this.#options;
    const named = (wanted: string | undefined) => containers.find(({ name }) => name === wanted);
    return container ? named(container) : (named(defaultContainer) ?? named(mainContainer) ?? containers[0]);
  }

  mayHaveMore(replica: Replica): boolean {
    const run = this.containerOf(replica);
    if (!run?.hasRun || (this.#options.previous && run.restarts === 0)) return false;
    return run.isRunning || this.#finished.get(replica.metadata.uid) !== run.restarts;
  }

  /** Prints what these replicas have written so far. */
  async catchUp(replicas: readonly Replica[]): Promise<void> {
    const wanted = replicas.filter((replica) => this.mayHaveMore(replica));
    this.#original ??= new Set(wanted.map(({ metadata }) => metadata.uid));
    const logs = new Map<Replica, Entry[]>();
    const problems: string[] = [];
    const queue = wanted.values();
    const work = async (): Promise<void> => {
      for (const replica of queue) {
        const kept: Entry[] = [];
        logs.set(replica, kept);
        const problem = await this.#read(replica, false, this.#keeper(kept, MERGE_ROOM / wanted.length));
        if (problem) problems.push(problem);
      }
    };
    await Promise.all(wanted.slice(0, this.#options.connections).map(work));
    for (const [replica, entries] of logs) this.#merger.add(replica, entries);
    await this.#merger.flush();
    if (problems.length === 0) return;
    this.#context.output.warn(`could not read ${plural(problems.length, 'log')}: ${problems[0]}`);
    this.#context.exitCode = ExitCode.error;
  }

  /** Reads until the container or the connection ends. Resolves to what went wrong, if anything. */
  follow(replica: Replica, signal: AbortSignal): Promise<string | undefined> {
    const take = async (entries: readonly Entry[]): Promise<void> => {
      this.#merger.add(replica, entries);
      // Waiting here holds the connection back while the reader is slow.
      if (this.#merger.size > MOST_HELD) await this.#merger.flush();
    };
    return this.#read(replica, true, take, signal);
  }

  #keeper(kept: Entry[], room: number): (entries: readonly Entry[]) => void {
    let used = 0;
    return (entries) => {
      for (const entry of entries) {
        kept.push(entry);
        used += entry.text.length + ENTRY_COST;
      }
      if (used <= room) return;
      const cut = kept.findIndex(({ text }) => (used -= text.length + ENTRY_COST) <= room * 0.9);
      kept.splice(0, cut + 1);
      this.#context.output.warn(
        'these logs are too long to merge, so only their ends are shown; pick fewer replicas',
      );
    };
  }

  async #read(
    replica: Replica,
    follow: boolean,
    take: (entries: readonly Entry[]) => void | Promise<void>,
    signal?: AbortSignal,
  ): Promise<string | undefined> {
    const { uid, name, namespace } = replica.metadata;
    const { previous, sinceSeconds, tailLines } = this.#options;
    const run = this.containerOf(replica);
    const cursor = this.#cursors.get(uid) ?? new Cursor();
    this.#cursors.set(uid, cursor);
    const { sinceTime } = cursor;
    const from = sinceTime || !this.#original?.has(uid) ? { sinceTime } : { sinceSeconds, tailLines };
    const options = { ...from, container: run?.name, follow, previous, timestamps: true, signal };
    const isNew = cursor.resume();
    try {
      for await (const entries of entriesOf(this.#context.client.logs({ namespace, name }, options))) {
        await take(entries.filter(isNew));
      }
    } catch (error) {
      if (hasStatus(error, 401)) throw error;
      if (hasStatus(error, 403)) throw new CommandError(`you may not get pods/log in namespace ${namespace}`);
      // A pod that has just gone took its log along.
      if (signal?.aborted || hasStatus(error, 404)) return undefined;
      return error instanceof Error ? error.message : String(error);
    }
    if (run && !run.isRunning) this.#finished.set(uid, run.restarts);
    return undefined;
  }
}
