import { applyDefaults } from '@muster/crd-schema';
import {
  type BriefDiagnosis,
  gatherFromLists,
  type ListedEvidence,
  type LookupResult,
  type SharedLists,
  type Unreadable,
} from '@muster/diagnosis';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import { countAccelerators } from '@muster/training-job-controller';
import { currentReplicas } from '../cluster/pods.ts';
import { replicaOf } from '../cluster/replica.ts';
import { withListedRuntime } from '../cluster/runtimes.ts';
import type { Workload } from '../cluster/workload.ts';
import { summarize, summarizeUnreadable } from '../report/summary.ts';
import type { FleetEntry } from './fleet.ts';

/** A workload as the shared lists show it. `listed` is absent if it could not be diagnosed. */
export interface ListedEntry {
  readonly entry: FleetEntry;
  readonly listed?: ListedEvidence;
}

/** It does not throw for a workload that cannot be diagnosed, so that such a one cannot hide the others. */
export async function listedEntry(lists: SharedLists, stored: Workload, now: number): Promise<ListedEntry> {
  try {
    const workload = await withListedRuntime(lists, stored);
    const object =
      workload.type === 'job'
        ? { kind: workload.kind, job: workload.object, trainJob: workload.trainJob }
        : { service: workload.object };
    const listed = await gatherFromLists(lists, object, now);
    return { entry: entryOf(workload, listed), listed };
  } catch (error) {
    const problem = error instanceof Error ? error.message : String(error);
    const verdict = { cause: 'Unknown', outlook: 'waiting' } as const;
    const diagnosis: BriefDiagnosis = {
      ...verdict,
      summary: `It could not be diagnosed: ${problem}`,
      unseen: [],
    };
    const summary = { ...summarizeUnreadable(stored, problem), ...verdict, accelerators: 0 };
    return {
      entry: {
        workload: stored,
        summary,
        diagnosis,
        replicas: undefined,
        heldAccelerators: 0,
        isUndiagnosed: true,
      },
    };
  }
}

function entryOf(
  workload: Workload,
  { evidence: { pods }, diagnosis, stallDetection }: ListedEvidence,
): FleetEntry {
  const replicas = pods && currentReplicas(workload, pods.map(replicaOf));
  const { cause, outlook } = diagnosis;
  const isJob = workload.type === 'job';
  const accelerators = isJob ? countAccelerators(applyDefaults(workload.kind, workload.object).groups) : 0;
  const summary = { ...summarize(workload, replicas), cause, outlook, accelerators };
  const heldByStatus = outlook === 'failed' || cause === 'Succeeded' || !summary.ready ? 0 : accelerators;
  return {
    workload,
    summary,
    diagnosis,
    replicas,
    heldAccelerators: pods && accelerators > 0 ? heldBy(pods) : heldByStatus,
    ...(isJob && cause === 'Healthy' && { hangCheck: stallDetection ? 'stall-timeout' : 'none' }),
  };
}

function heldBy(pods: readonly Pod[]): number {
  const placed = pods.filter(
    ({ spec, status }) => spec?.nodeName && status?.phase !== 'Succeeded' && status?.phase !== 'Failed',
  );
  return countAccelerators(placed.map((template) => ({ template, replicas: 1 })));
}

export function withLookup(entry: FleetEntry, result: LookupResult | undefined): FleetEntry {
  if (!result) return entry;
  const { diagnosis, isCheckedForHang } = result;
  return {
    ...entry,
    summary: { ...entry.summary, cause: diagnosis.cause, outlook: diagnosis.outlook },
    diagnosis,
    ...(isCheckedForHang && { hangCheck: 'logs' }),
  };
}

/** The order in which jobs get the lookups that not all can have: those that hold most accelerators, then the oldest. */
export function byImportance(entries: Iterable<ListedEntry>): ListedEvidence[] {
  const createdAt = ({ entry }: ListedEntry): number => Date.parse(entry.summary.createdAt ?? '') || 0;
  return [...entries]
    .sort((a, b) => b.entry.heldAccelerators - a.entry.heldAccelerators || createdAt(a) - createdAt(b))
    .flatMap(({ listed }) => listed ?? []);
}

/** What any of the entries lacked. Logs tend to fail together and for one reason, so they are one item. */
export function unseenBy(entries: readonly FleetEntry[]): Unreadable[] {
  const unseen = new Map<string, string>();
  for (const { diagnosis } of entries) {
    for (const { what, why } of diagnosis.unseen) {
      if (!/^the logs? of /.test(what)) unseen.set(what, why);
      // Nodes remove the logs of pods that ended long ago, which is not worth a warning in every listing.
      else if (diagnosis.outlook !== 'failed') unseen.set('the logs of some pods', why);
    }
  }
  return [...unseen].map(([what, why]) => ({ what, why })).sort((a, b) => a.what.localeCompare(b.what));
}
