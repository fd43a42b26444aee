import { timestamp } from '@muster/controller-runtime';
import { HISTORY_LENGTH, type Incident, MESSAGE_LENGTH, type TrainingRecord } from '@muster/crd-schema';
import type { Failure } from './failure.ts';
import { mayBeSecondary } from './root-cause.ts';

/** Failures that were seen together, and what is done about them. */
export interface NewIncident extends Pick<Incident, 'action' | 'scope' | 'inPlace' | 'limit'> {
  /** The likeliest cause first. */
  readonly failures: readonly [Failure, ...Failure[]];
}

/** For this long after an incident, other replicas' ordinary errors are taken to be its consequences. */
const SECONDARY_WINDOW_MS = 60_000;
const MAX_SECONDARY_NAMES = 5;
const MAX_NODES = 32;

export const lastIncident = ({ history }: TrainingRecord): Incident | undefined => history?.at(-1);

/** The last incident, if it replaced pods and not all replicas have run since. */
export function openIncident(record: TrainingRecord): Incident | undefined {
  const last = lastIncident(record);
  return last?.recoveredAt || last?.inPlace ? undefined : last;
}

/**
 * The earlier incident that these failures are consequences of, if any. Only a single pod's restart can have later
 * consequences, because a whole-job restart leaves no other replica running.
 */
export function incidentThatCaused(
  record: TrainingRecord,
  failures: readonly Failure[],
  now: number,
): Incident | undefined {
  const last = lastIncident(record);
  if (last?.scope !== 'pod' || !(now - Date.parse(last.at) < SECONDARY_WINDOW_MS)) return undefined;
  const isConsequence = (failure: Failure): boolean => {
    const { name, creationTimestamp = last.at } = failure.replica?.pod?.metadata ?? {};
    return (
      failure.kind !== 'AttemptFailed' &&
      mayBeSecondary(failure) &&
      name !== last.first?.pod &&
      creationTimestamp < last.at
    );
  };
  return failures.every(isConsequence) ? last : undefined;
}

/** `record` with these failures in its history: as a new incident, or added to the incident that caused them. */
export function withIncident(record: TrainingRecord, added: NewIncident, now: number): TrainingRecord {
  const { failures, ...response } = added;
  const { history = [], incidents = 0 } = record;
  const cause = incidentThatCaused(record, failures, now);
  if (cause) {
    // The earlier incident keeps its own action, unless these failures end the job or restart all of it.
    const escalates = !response.inPlace && (response.action === 'Fail' || response.scope === 'job');
    const extended = {
      ...cause,
      ...(escalates && { inPlace: undefined, ...response }),
      others: addOthers(cause.others, failures),
    };
    return { ...record, history: history.with(-1, extended) };
  }

  const [first, ...secondary] = failures;
  const incident: Incident = {
    attempt: incidents + 1,
    at: timestamp(now),
    ...response,
    reason: first.reasons[0],
    summary: first.summary.slice(0, 2 * MESSAGE_LENGTH),
    first: detailsOf(first),
    others: addOthers(undefined, secondary),
  };
  // When the history is full, its second entry is dropped. The first is kept, because it often explains the rest.
  const kept = history.length < HISTORY_LENGTH ? history : history.toSpliced(1, 1);
  return { ...record, incidents: incidents + 1, history: [...kept, incident] };
}

/** `record` with these pods among those that failed after its last incident's first. Repeating a call changes nothing. */
export function withSecondaryFailures(record: TrainingRecord, podNames: readonly string[]): TrainingRecord {
  const last = lastIncident(record);
  if (!last?.first) return record;
  const { count = 0, pods = [] } = last.others ?? {};
  const all = [...new Set([...pods, ...podNames])].filter((name) => name !== last.first?.pod);
  if (all.length <= count) return record;
  const others = { ...last.others, count: all.length, pods: all.slice(0, MAX_SECONDARY_NAMES) };
  return { ...record, history: record.history?.with(-1, { ...last, others }) };
}

/** The record's `nodes`, with one more incident that began on this node. When full, it drops the least recent node. */
export function countNodeFailure(
  { nodes = [] }: TrainingRecord,
  name: string | undefined,
): TrainingRecord['nodes'] {
  if (name === undefined) return nodes.length > 0 ? nodes : undefined;
  const before = nodes.find((node) => node.name === name);
  const counted = { ...before, name, failures: (before?.failures ?? 0) + 1 };
  return [...nodes.filter((node) => node.name !== name), counted].slice(-MAX_NODES);
}

/** A clause that completes "because". It gives the first failure, and then says who failed after it. */
export function describeIncident({ summary, others }: Pick<Incident, 'summary' | 'others'>): string {
  if (!others) return summary;
  return `${summary}; ${others.count === 1 ? others.pods[0] : `${others.count} other replicas`} failed after it`;
}

function detailsOf({ replica, exit, message, at }: Failure): Incident['first'] {
  if (!replica?.pod) return undefined;
  const { type, index, pod } = replica;
  return {
    pod: pod.metadata.name,
    type,
    index: Math.min(index, 2 ** 31 - 1),
    node: pod.node,
    container: exit?.container,
    exitCode: exit?.code,
    message: message?.slice(-MESSAGE_LENGTH),
    at,
  };
}

function addOthers(others: Incident['others'], failures: readonly Failure[]): Incident['others'] {
  const { count = 0, pods = [] } = others ?? {};
  const names = failures
    .flatMap(({ replica }) => replica?.pod?.metadata.name ?? [])
    .filter((name) => !pods.includes(name));
  return count + names.length > 0
    ? { ...others, count: count + names.length, pods: [...pods, ...names].slice(0, MAX_SECONDARY_NAMES) }
    : undefined;
}
