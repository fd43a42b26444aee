import { timestamp } from '@muster/controller-runtime';
import { HISTORY_LENGTH, type Incident, MESSAGE_LENGTH, type TrainingRecord } from '@muster/crd-schema';
import type { Failure } from './failure.ts';
import { suspicion } from './root-cause.ts';

/** Failures that were seen together, and what is done about them. */
export interface Response extends Pick<Incident, 'action' | 'scope' | 'inPlace' | 'limit'> {
  /** The likeliest cause first. */
  readonly failures: readonly [Failure, ...Failure[]];
}

/** How long after a failure other replicas' failures are put down to it. */
const AFTERMATH_MS = 60_000;
const OTHERS_NAMED = 5;

export const lastIncident = ({ history }: TrainingRecord): Incident | undefined => history?.at(-1);

/** The incident that these failures are the aftermath of. Only single pods' restarts leave others alive to fail later. */
export function incidentBehind(
  record: TrainingRecord,
  failures: readonly Failure[],
  now: number,
): Incident | undefined {
  const last = lastIncident(record);
  if (last?.scope !== 'pod' || !(now - Date.parse(last.at) < AFTERMATH_MS)) return undefined;
  const wasBystander = (failure: Failure): boolean => {
    const { name, creationTimestamp = last.at } = failure.member?.pod?.metadata ?? {};
    return (
      failure.manner !== 'attempt' &&
      suspicion(failure) === 0 &&
      name !== last.first?.pod &&
      creationTimestamp < last.at
    );
  };
  return failures.every(wasBystander) ? last : undefined;
}

/** The record with these failures in its history. */
export function withIncident(record: TrainingRecord, response: Response, now: number): TrainingRecord {
  const { failures, ...what } = response;
  const { history = [], incidents = 0 } = record;
  const behind = incidentBehind(record, failures, now);
  if (behind) {
    const outcome =
      what.inPlace || (what.action !== 'Fail' && what.scope === 'pod') ? {} : { inPlace: undefined, ...what };
    return {
      ...record,
      history: [...history.slice(0, -1), { ...behind, ...outcome, others: among(behind.others, failures) }],
    };
  }

  const [root, ...dragged] = failures;
  const incident: Incident = {
    attempt: incidents + 1,
    at: timestamp(now),
    ...what,
    reason: root.reasons[0],
    summary: root.summary.slice(0, 2 * MESSAGE_LENGTH),
    first: firstOf(root),
    others: among(undefined, dragged),
  };
  const kept = history.length < HISTORY_LENGTH ? history : history.toSpliced(1, 1);
  return { ...record, incidents: incidents + 1, history: [...kept, incident] };
}

/** The record with these pods among those that its last incident took down. It may be told of the same ones again. */
export function withDragged(record: TrainingRecord, names: readonly string[]): TrainingRecord {
  const last = lastIncident(record);
  if (!last?.first) return record;
  const { count = 0, pods = [] } = last.others ?? {};
  const all = [...new Set([...pods, ...names])].filter((name) => name !== last.first?.pod);
  if (all.length <= count) return record;
  return {
    ...record,
    history: record.history?.with(-1, {
      ...last,
      others: { count: all.length, pods: all.slice(0, OTHERS_NAMED) },
    }),
  };
}

/** A clause that completes "because", naming the first to fail apart from the rest. */
export function account({ summary, others }: Pick<Incident, 'summary' | 'others'>): string {
  if (!others) return summary;
  return `${summary}; ${others.count === 1 ? others.pods[0] : `${others.count} other replicas`} failed after it`;
}

function firstOf({ member, exit, message, at }: Failure): Incident['first'] {
  if (!member?.pod) return undefined;
  const { type, index, pod } = member;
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

function among(others: Incident['others'], failures: readonly Failure[]): Incident['others'] {
  const { count = 0, pods = [] } = others ?? {};
  const names = failures
    .flatMap(({ member }) => member?.pod?.metadata.name ?? [])
    .filter((name) => !pods.includes(name));
  return count + names.length > 0
    ? { count: count + names.length, pods: [...pods, ...names].slice(0, OTHERS_NAMED) }
    : undefined;
}
