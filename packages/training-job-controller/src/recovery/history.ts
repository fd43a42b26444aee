import { timestamp } from '@muster/controller-runtime';
import { HISTORY_LENGTH, type Incident, MESSAGE_LENGTH, type TrainingRecord } from '@muster/crd-schema';
import { isOwnError } from '@muster/log-errors';
import type { RecoveryContext } from '../policy.ts';
import { explain } from './explanation.ts';
import type { Failure } from './failure.ts';
import { mayBeSecondary } from './root-cause.ts';

/** Failures that were seen together, and what is done about them. */
export interface NewIncident extends Pick<
  Incident,
  'action' | 'scope' | 'inPlace' | 'tolerated' | 'limit' | 'failedReason' | 'stopsPods'
> {
  /** The likeliest cause first. */
  readonly failures: readonly [Failure, ...Failure[]];
}

type IncidentContext = Pick<RecoveryContext, 'logs' | 'pods' | 'now'>;

/**
 * An error that returns only after this long is taken for bad luck, such as a network fault now and then in a run of
 * weeks. After a bug, a job resumes from its last checkpoint and soon meets it again.
 */
export const REPEAT_WINDOW_MS = 60 * 60_000;
/** For this long after an incident, other replicas' ordinary errors are taken to be its consequences. */
const SECONDARY_WINDOW_MS = 60_000;
const MAX_SECONDARY_NAMES = 5;

export const lastIncident = ({ history }: TrainingRecord): Incident | undefined => history?.at(-1);

/** Whether a restart that keeps the healthy pods is under way. */
export const isRestartingInPlace = (record: TrainingRecord): boolean =>
  !!record.restarting && !!lastIncident(record)?.keepsPods;

/** `record` with these fields of its last incident changed. */
export function withLastIncident(record: TrainingRecord, changes: Partial<Incident>): TrainingRecord {
  const last = lastIncident(record);
  return last ? { ...record, history: record.history?.with(-1, { ...last, ...changes }) } : record;
}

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
  context: IncidentContext,
  record: TrainingRecord,
  failures: readonly Failure[],
): Incident | undefined {
  const { now } = context;
  const last = lastIncident(record);
  // A crash that was left to the kubelet is met again if its restart then exceeds `backoffLimit`.
  if (failures[0] && isSameCrash(last, failures[0])) return last;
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
  const [first, ...others] = failures;
  if (!first || !failures.every(isConsequence)) return undefined;
  // Ranks that have the same bug fail one after another. A rank with another error of its own has failed by itself.
  const { error, signature } = explain(context, [first, ...others]);
  return isOwnError(error) && error?.pod === first.replica?.pod?.metadata.name && signature !== last.signature
    ? undefined
    : last;
}

function isSameCrash(incident: Incident | undefined, { at, replica }: Failure): boolean {
  const { inPlace, first } = incident ?? {};
  return !!inPlace && at !== undefined && first?.at === at && first.pod === replica?.pod?.metadata.name;
}

/** `record` with these failures in its history: as a new incident, or added to the incident that caused them. */
export function withIncident(
  context: IncidentContext,
  record: TrainingRecord,
  added: NewIncident,
): TrainingRecord {
  const { now } = context;
  const { failures, ...response } = added;
  const { history = [], incidents = 0 } = record;
  const cause = incidentThatCaused(context, record, failures);
  if (cause) {
    // The earlier incident keeps its own action, unless these failures end the job or restart all of it.
    const escalates = !response.inPlace && (response.action === 'Fail' || response.scope === 'job');
    const extended = {
      ...cause,
      ...(escalates && { inPlace: undefined, tolerated: undefined, ...response }),
      others: addOthers(
        cause.others,
        failures.filter((failure) => !isSameCrash(cause, failure)),
      ),
    };
    return { ...record, history: history.with(-1, extended) };
  }

  const [first, ...secondary] = failures;
  const { summary, ...explanation } = explain(context, failures);
  const repeats = repeatsOf(record, first, explanation.signature, now);
  const incident: Incident = {
    attempt: incidents + 1,
    at: timestamp(now),
    ...response,
    reason: first.reasons[0],
    summary: summary.slice(0, 2 * MESSAGE_LENGTH),
    first: detailsOf(first),
    ...explanation,
    repeats: repeats > 1 ? repeats : undefined,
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
  return withLastIncident(record, { others });
}

/** How many incidents in a row will have had this signature, once `failure` is recorded. */
export function repeatsOf(
  record: TrainingRecord,
  failure: Failure,
  signature: string | undefined,
  now: number,
): number {
  const last = lastIncident(record);
  if (signature === undefined || last?.signature !== signature) return 1;
  if (now - Date.parse(last.recoveredAt ?? last.at) > REPEAT_WINDOW_MS) return 1;
  return (last.repeats ?? 1) + 1;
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
