import { Watches } from '../cluster/watches.ts';
import { ownerKeys, podsOf } from '../cluster/pods.ts';
import type { Replica } from '../cluster/replica.ts';
import { labelOf, type Workload } from '../cluster/workload.ts';
import type { Context } from '../context.ts';
import { outcomeOf } from '../report/state.ts';
import { styled } from '../terminal/line.ts';
import type { LogMerger } from './merger.ts';
import type { LogReader } from './reader.ts';

export interface FollowOptions {
  readonly reader: LogReader;
  readonly merger: LogMerger;
  readonly connections: number;
  /** Picks the replicas to follow, the most important first. */
  choose(replicas: Iterable<Replica>): Replica[];
}

const MIN_RETRY_DELAY_MS = 500;
const MAX_RETRY_DELAY_MS = 15_000;

/** Follows the workload's pods as they come and go, until it is finished or deleted. */
export async function follow(context: Context, workload: Workload, options: FollowOptions): Promise<void> {
  const { reader, merger, connections, choose } = options;
  const { clock, output } = context;
  const watches = new Watches(context);
  const current = watches.workload(workload);
  const pods = watches.replicas(podsOf(workload));
  const stop = new AbortController();
  const open = new Map<string, Promise<void>>();
  const retryDelays = new Map<string, { readonly ms: number; readonly until: number }>();
  merger.onAdd = () => watches.notify();

  async function read(replica: Replica): Promise<void> {
    const { uid } = replica.metadata;
    const problem = await reader.follow(replica, stop.signal);
    if (problem && !context.signal.aborted) output.warn(`${problem}; retrying`);
    const ms = problem
      ? Math.min(2 * (retryDelays.get(uid)?.ms ?? MIN_RETRY_DELAY_MS), MAX_RETRY_DELAY_MS)
      : MIN_RETRY_DELAY_MS;
    retryDelays.set(uid, { ms, until: clock.elapsed() + ms });
    open.delete(uid);
  }

  while (await watches.nextUpdate()) {
    await merger.flush();
    if (!watches.isSynced) continue;
    const replicas = choose(ownerKeys(workload).flatMap((key) => [...pods.byIndex(key)]));
    const ending = endingOf(current());
    if (ending) {
      // Parameter servers and MPI workers keep running after the job ends, so their logs never end. Close the
      // streams, and read once more what has been written.
      stop.abort();
      await Promise.all(open.values());
      await reader.catchUp(replicas);
      return output.note(styled('dim', `${labelOf(workload)} ${ending}`));
    }
    const due = replicas.filter((replica) => {
      const { uid } = replica.metadata;
      return (
        !open.has(uid) && (retryDelays.get(uid)?.until ?? 0) <= clock.elapsed() && reader.mayHaveMore(replica)
      );
    });
    const free = connections - open.size;
    if (due.length > free) {
      output.warn(
        `following only ${connections} replicas at a time; pick some with --type and --index, or raise --max-log-requests`,
      );
    }
    for (const replica of due.slice(0, free)) {
      open.set(
        replica.metadata.uid,
        read(replica).catch((error: unknown) => watches.fail(error)),
      );
    }
  }
}

function endingOf(workload: Workload | undefined): string | undefined {
  if (!workload) return 'was deleted';
  return workload.type === 'job' ? outcomeOf(workload)?.toLowerCase() : undefined;
}
