import type { RecordedError } from '@muster/crd-schema';
import type { Unreadable } from '@muster/diagnosis';
import { argumentsOf } from '../cluster/workload.ts';
import type { DiagnosedSummary } from '../report/summary.ts';
import { type Attention, ATTENTION_ORDER, attentionOf } from './attention.ts';
import { countUncheckedForHangs, type Fleet, type FleetEntry } from './fleet.ts';

/** One workload in `why -A -o json`. */
export interface FleetItem extends DiagnosedSummary {
  /** Why it needs attention. It is absent if it needs none. */
  readonly attention?: Attention;
  /** When it failed, fell silent or began to wait, if that is known. */
  readonly since?: string;
  /** The cause, in one sentence. */
  readonly summary: string;
  readonly error?: RecordedError;
  readonly heldAccelerators: number;
  /** The command that gives the evidence and the advice. */
  readonly command: string;
}

export interface FleetReport {
  /** Absent for all namespaces. */
  readonly namespace?: string;
  /** These count every selected workload, whether or not it is among the `items`. */
  readonly totals: Readonly<Record<'workloads' | Attention, number>>;
  /** The running jobs that look healthy, whose logs were not read, and that have no stall timeout. They may hang. */
  readonly uncheckedForHangs: number;
  /** The most costly first. */
  readonly items: readonly FleetItem[];
  readonly unseen: readonly Unreadable[];
}

/** What `why -A --all -o json` prints. It is pure. */
export function fleetReport(fleet: Fleet, now: number): FleetReport {
  const { namespace, entries, unseen } = fleet;
  const items = entries.map((entry) => itemOf(entry, now)).sort(byCost);
  const totals = { workloads: items.length, stuck: 0, silent: 0, waiting: 0, failed: 0, 'failed-earlier': 0 };
  for (const { attention } of items) if (attention) totals[attention] += 1;
  const uncheckedForHangs = countUncheckedForHangs(fleet);
  return { ...(namespace !== undefined && { namespace }), totals, uncheckedForHangs, items, unseen };
}

function itemOf(entry: FleetEntry, now: number): FleetItem {
  const { workload, summary, diagnosis, heldAccelerators } = entry;
  return {
    ...summary,
    ...attentionOf(entry, now),
    summary: diagnosis.summary,
    ...(diagnosis.error && { error: diagnosis.error }),
    heldAccelerators,
    command: `kubectl muster why ${argumentsOf(workload)}`,
  };
}

function byCost(a: FleetItem, b: FleetItem): number {
  const rank = ({ attention }: FleetItem): number =>
    attention ? ATTENTION_ORDER.indexOf(attention) : ATTENTION_ORDER.length;
  const failedAt = ({ outlook, since = '' }: FleetItem): number =>
    (outlook === 'failed' && Date.parse(since)) || 0;
  const key = ({ namespace, name, kind }: FleetItem): string => `${namespace} ${name} ${kind}`;
  return (
    rank(a) - rank(b) ||
    b.heldAccelerators - a.heldAccelerators ||
    failedAt(b) - failedAt(a) ||
    b.accelerators - a.accelerators ||
    (key(a) < key(b) ? -1 : 1)
  );
}
