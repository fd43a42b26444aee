import { hasStatus, type LogOptions } from '@muster/kube-client';
import { chooseContainer, type ContainerRun, type Replica } from '../cluster/replica.ts';
import type { Context } from '../context.ts';
import { CommandError, ExitCode } from '../exit.ts';
import { plural } from '../terminal/text.ts';
import { Cursor, entriesOf, type LogEntry } from './entries.ts';
import type { LogMerger } from './merger.ts';

export interface LogReaderOptions extends Pick<
  LogOptions,
  'container' | 'previous' | 'sinceSeconds' | 'tailLines'
> {
  /** The container to read where neither the user nor the pod names one. */
  readonly mainContainer: string | undefined;
  readonly connections: number;
  /** A pod that has been replaced. Its whole log is what `previous` asks for. */
  readonly previousPod?: Replica | undefined;
}

/** Sorting by time needs every log in memory. Past this many characters in all, only the end of each log is kept. */
const MAX_MERGE_SIZE = 256 * 1024 * 1024;
/** The memory that an entry takes besides its text, counted in characters. */
const ENTRY_OVERHEAD = 200;
const MAX_BUFFERED_ENTRIES = 10_000;

/** Reads replicas' logs into a merger, and remembers how far it has read each, so that no line is printed twice. */
export class LogReader {
  readonly #context: Context;
  readonly #merger: LogMerger;
  readonly #options: LogReaderOptions;
  readonly #cursors = new Map<string, Cursor>();
  /** By pod uid, the restart count of the last container run whose log was read to its end. */
  readonly #finished = new Map<string, number>();
  /**
   * The uids of the pods that existed at the start. `--tail` and `--since` apply only to these; later pods are read
   * from their first line.
   */
  #original: ReadonlySet<string> | undefined;

  constructor(context: Context, merger: LogMerger, options: LogReaderOptions) {
    this.#context = context;
    this.#merger = merger;
    this.#options = options;
  }

  containerOf(replica: Replica): ContainerRun | undefined {
    return chooseContainer(replica, this.#options.container, this.#options.mainContainer);
  }

  mayHaveMore(replica: Replica): boolean {
    const run = this.containerOf(replica);
    if (!run?.hasRun || (this.#readsPrevious(replica) && run.restarts === 0)) return false;
    return run.isRunning || this.#finished.get(replica.metadata.uid) !== run.restarts;
  }

  /** Prints what these replicas have written so far. */
  async catchUp(replicas: readonly Replica[]): Promise<void> {
    const wanted = replicas.filter((replica) => this.mayHaveMore(replica));
    this.#original ??= new Set(wanted.map(({ metadata }) => metadata.uid));
    const logs = new Map<Replica, LogEntry[]>();
    const problems: string[] = [];
    const queue = wanted.values();
    const work = async (): Promise<void> => {
      for (const replica of queue) {
        const kept: LogEntry[] = [];
        logs.set(replica, kept);
        const problem = await this.#read(
          replica,
          false,
          this.#boundedCollector(kept, MAX_MERGE_SIZE / wanted.length),
        );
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
    const take = async (entries: readonly LogEntry[]): Promise<void> => {
      this.#merger.add(replica, entries);
      // Backpressure: while the output is slow, this stops reading from the connection.
      if (this.#merger.size > MAX_BUFFERED_ENTRIES) await this.#merger.flush();
    };
    return this.#read(replica, true, take, signal);
  }

  #readsPrevious(replica: Replica): boolean | undefined {
    return replica === this.#options.previousPod ? undefined : this.#options.previous;
  }

  #boundedCollector(kept: LogEntry[], maxSize: number): (entries: readonly LogEntry[]) => void {
    let used = 0;
    return (entries) => {
      for (const entry of entries) {
        kept.push(entry);
        used += entry.text.length + ENTRY_OVERHEAD;
      }
      if (used <= maxSize) return;
      const cut = kept.findIndex(({ text }) => (used -= text.length + ENTRY_OVERHEAD) <= maxSize * 0.9);
      kept.splice(0, cut + 1);
      this.#context.output.warn(
        'these logs are too long to merge, so only their ends are shown; pick fewer replicas',
      );
    };
  }

  async #read(
    replica: Replica,
    follow: boolean,
    take: (entries: readonly LogEntry[]) => void | Promise<void>,
    signal?: AbortSignal,
  ): Promise<string | undefined> {
    const { uid, name, namespace } = replica.metadata;
    const { sinceSeconds, tailLines } = this.#options;
    const previous = this.#readsPrevious(replica);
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
      // 404 means that the pod has just been deleted, and its log with it.
      if (signal?.aborted || hasStatus(error, 404)) return undefined;
      return error instanceof Error ? error.message : String(error);
    }
    if (run && !run.isRunning) this.#finished.set(uid, run.restarts);
    return undefined;
  }
}
