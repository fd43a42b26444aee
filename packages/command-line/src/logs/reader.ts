import type { WrapperInstruction } from '@muster/crd-schema';
import { hasStatus, type LogOptions } from '@muster/kube-client';
import { chooseContainer, type ContainerRun, type Replica } from '../cluster/replica.ts';
import type { Context } from '../context.ts';
import { CommandError, ExitCode } from '../exit.ts';
import { plural } from '../terminal/text.ts';
import { Cursor, endOf, entriesOf, type LogEntry } from './entries.ts';
import type { LogMerger } from './merger.ts';
import { bothRuns, entriesOfAttempt, latestEntries, type ReadRun, withoutRepeats } from './wrapped-log.ts';

export interface LogReaderOptions extends Pick<
  LogOptions,
  'container' | 'previous' | 'sinceSeconds' | 'tailLines'
> {
  /** The container to read where neither the user nor the pod names one. */
  readonly mainContainer: string | undefined;
  readonly connections: number;
  /** A pod that has been replaced. Its whole log is what `previous` asks for. */
  readonly previousPod?: Replica | undefined;
  /** Adds another log to the merger for wrapped containers that only wait, and whose crashed run the node has removed. */
  readonly replaceLost?: ((replicas: readonly Replica[]) => Promise<unknown>) | undefined;
}

type Take = (entries: readonly LogEntry[]) => void | Promise<void>;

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
  /** By pod uid. A wrapper repeats its waiting line from one connection to the next. */
  readonly #repeatFilters = new Map<string, (entry: LogEntry) => boolean>();
  /** By pod uid, the container's restart count when its log was last opened. */
  readonly #restartsSeen = new Map<string, number>();
  readonly #problems: string[] = [];
  /** The replicas for `replaceLost`. */
  readonly #lost: Replica[] = [];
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
    const logs = await this.#collect(wanted, (replica, take) => this.#read(replica, false, take));
    for (const [replica, entries] of logs) this.#merger.add(replica, entries);
    if (this.#lost.length > 0) await this.#options.replaceLost?.(this.#lost.splice(0));
    await this.#merger.flush();
    this.reportProblems();
  }

  /**
   * Adds one attempt's part of each wrapped container's log to the merger, and resolves to the replicas that still have
   * it. `attemptIn` gives the number by which a wrapper knows that attempt.
   */
  async addAttempt(
    replicas: readonly Replica[],
    attemptIn: (instruction: WrapperInstruction) => number,
  ): Promise<Replica[]> {
    const logs = await this.#collect(replicas, async (replica, take) => {
      const run = this.containerOf(replica);
      if (!run?.instruction || !run.hasRun) return undefined;
      const read = this.#runsOf(replica, { container: run.name });
      const part = entriesOfAttempt(read, run, attemptIn(run.instruction), run.instruction.attempt);
      const isNoRepeat = withoutRepeats();
      return this.#consume(replica, part, (entries) => take(entries.filter(isNoRepeat)));
    });
    // The API server would apply these two to the whole log, and not to the attempt's part of it.
    const { sinceSeconds, tailLines } = this.#options;
    const since = sinceSeconds === undefined ? undefined : this.#context.now() - sinceSeconds * 1000;
    const found = [...logs].filter(([, entries]) => entries.length > 0);
    for (const [replica, entries] of found) this.#merger.add(replica, endOf(entries, since, tailLines));
    return found.map(([replica]) => replica);
  }

  /** Warns of the logs that could not be read since the last call. */
  reportProblems(): void {
    const problems = this.#problems.splice(0);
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

  /** Reads a few logs at a time, and keeps the end of each. `read` resolves to what went wrong, if anything. */
  async #collect(
    replicas: readonly Replica[],
    read: (replica: Replica, take: Take) => Promise<string | undefined>,
  ): Promise<Map<Replica, LogEntry[]>> {
    const logs = new Map<Replica, LogEntry[]>();
    const queue = replicas.values();
    const work = async (): Promise<void> => {
      for (const replica of queue) {
        const kept: LogEntry[] = [];
        logs.set(replica, kept);
        const problem = await read(replica, this.#boundedCollector(kept, MAX_MERGE_SIZE / replicas.length));
        if (problem) this.#problems.push(problem);
      }
    };
    await Promise.all(replicas.slice(0, this.#options.connections).map(work));
    return logs;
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
    take: Take,
    signal?: AbortSignal,
  ): Promise<string | undefined> {
    const { uid } = replica.metadata;
    const { sinceSeconds, tailLines } = this.#options;
    const run = this.containerOf(replica);
    const cursor = this.#cursors.get(uid) ?? new Cursor();
    this.#cursors.set(uid, cursor);
    const { sinceTime } = cursor;
    const from = sinceTime || !this.#original?.has(uid) ? { sinceTime } : { sinceSeconds, tailLines };
    const read = this.#runsOf(replica, { ...from, container: run?.name, follow, signal });
    const log = this.#logOf(replica, read, follow, () => sinceTime ?? this.#lost.push(replica));
    const isNew = cursor.resume();
    const isNoRepeat = this.#repeatFilters.get(uid) ?? withoutRepeats();
    this.#repeatFilters.set(uid, isNoRepeat);
    const isShown = (entry: LogEntry): boolean => isNew(entry) && (!run?.instruction || isNoRepeat(entry));
    const problem = await this.#consume(replica, log, (entries) => take(entries.filter(isShown)), signal);
    if (run && !run.isRunning && !problem && !signal?.aborted) this.#finished.set(uid, run.restarts);
    return problem;
  }

  #logOf(replica: Replica, read: ReadRun, follow: boolean, onLost: () => void): AsyncIterable<LogEntry[]> {
    const { uid } = replica.metadata;
    const run = this.containerOf(replica);
    const previous = this.#readsPrevious(replica) ?? false;
    if (!run?.instruction || previous) return read(previous);
    const hasRestarted = run.restarts > (this.#restartsSeen.get(uid) ?? 0);
    this.#restartsSeen.set(uid, run.restarts);
    if (!follow) return latestEntries(read, run, onLost);
    // The kubelet restarts a wrapper at once, so the end of a run can fall between two connections.
    return hasRestarted ? bothRuns(read) : read(false);
  }

  #runsOf({ metadata: { namespace, name } }: Replica, options: LogOptions): ReadRun {
    const { client } = this.#context;
    return async function* (previous) {
      const run = previous ? { previous, follow: false } : {};
      yield* entriesOf(client.logs({ namespace, name }, { ...options, ...run, timestamps: true }));
    };
  }

  /** Resolves to what went wrong, if anything. */
  async #consume(
    { metadata: { namespace } }: Replica,
    log: AsyncIterable<LogEntry[]>,
    take: Take,
    signal?: AbortSignal,
  ): Promise<string | undefined> {
    try {
      for await (const entries of log) await take(entries);
    } catch (error) {
      if (hasStatus(error, 401)) throw error;
      if (hasStatus(error, 403)) throw new CommandError(`you may not get pods/log in namespace ${namespace}`);
      // 404 means that the pod has just been deleted, and its log with it.
      if (signal?.aborted || hasStatus(error, 404)) return undefined;
      return error instanceof Error ? error.message : String(error);
    }
    return undefined;
  }
}
