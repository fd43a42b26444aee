import { Live } from '../cluster/live.ts';
import { ownerKey, podsOf } from '../cluster/pods.ts';
import type { Replica } from '../cluster/replica.ts';
import { labelOf, type Workload } from '../cluster/workload.ts';
import type { Context } from '../context.ts';
import { outcomeOf } from '../report/state.ts';
import { toned } from '../terminal/line.ts';
import type { Merger } from './merger.ts';
import type { Reader } from './reader.ts';

export interface Following {
  readonly reader: Reader;
  readonly merger: Merger;
  readonly connections: number;
  /** Filters and sorts. */
  choose(replicas: Iterable<Replica>): Replica[];
}

const FIRST_PAUSE_MS = 500;
const LONGEST_PAUSE_MS = 15_000;

/** Follows the workload's pods as they come and go, until it is finished or deleted. */
export async function follow(context: Context, workload: Workload, following: Following): Promise<void> {
  const { reader, merger, connections, choose } = following;
  const { output } = context;
  const live = new Live(context);
  const current = live.workload(workload);
  const pods = live.replicas(podsOf(workload));
  const stop = new AbortController();
  const open = new Map<string, Promise<void>>();
  const pauses = new Map<string, { readonly ms: number; readonly until: number }>();
  merger.onAdd = () => live.poke();

  async function read(replica: Replica): Promise<void> {
    const { uid } = replica.metadata;
    const problem = await reader.follow(replica, stop.signal);
    if (problem && !context.signal.aborted) output.warn(`${problem}; retrying`);
    const ms = problem
      ? Math.min(2 * (pauses.get(uid)?.ms ?? FIRST_PAUSE_MS), LONGEST_PAUSE_MS)
      : FIRST_PAUSE_MS;
    pauses.set(uid, { ms, until: performance.now() + ms });
    open.delete(uid);
  }

  while (await live.nextTurn()) {
    await merger.flush();
    if (!live.isSynced) continue;
    const replicas = choose(pods.byIndex(ownerKey(workload)));
    const ending = endingOf(current());
    if (ending) {
      // Parameter servers and MPI workers outlive the job, so their logs never end.
      stop.abort();
      await Promise.all(open.values());
      await reader.catchUp(replicas);
      return output.note(toned('dim', `${labelOf(workload)} ${ending}`));
    }
    const due = replicas.filter((replica) => {
      const { uid } = replica.metadata;
      return (
        !open.has(uid) && (pauses.get(uid)?.until ?? 0) <= performance.now() && reader.mayHaveMore(replica)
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
        read(replica).catch((error: unknown) => live.fail(error)),
      );
    }
  }
}

function endingOf(workload: Workload | undefined): string | undefined {
  if (!workload) return 'was deleted';
  return workload.type === 'job' ? outcomeOf(workload)?.toLowerCase() : undefined;
}
