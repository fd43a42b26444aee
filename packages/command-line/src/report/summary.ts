import {
  applyDefaults,
  applyShuffleDefaults,
  type ReplicaGroup,
  shuffleRecord,
  type TrainingRecord,
  trainingRecord,
} from '@muster/crd-schema';
import { type Cause, type Outlook, replicatedJobsOf } from '@muster/diagnosis';
import type { Replica } from '../cluster/replica.ts';
import type { JobWorkload, ShuffleWorkload, Workload } from '../cluster/workload.ts';
import type { Row } from '../terminal/table.ts';
import { age } from '../terminal/time.ts';
import { recordOf } from './record.ts';
import { conditionOf, outlookSpan, stateOf, stateSpan } from './state.ts';

/** One workload in one row. A count that cannot be known is left out. */
export interface Summary {
  readonly kind: string;
  readonly namespace: string | undefined;
  readonly name: string;
  readonly state: string;
  readonly message: string | undefined;
  readonly ready: number | undefined;
  readonly wanted: number;
  readonly restarts: number | undefined;
  readonly createdAt: string | undefined;
  /** Why the record cannot be read, if it is damaged or has a newer version. The name is a key of `status -o json`. */
  readonly damage: string | undefined;
}

export interface DiagnosedSummary extends Summary {
  readonly cause: Cause;
  readonly outlook: Outlook;
  /** How many its replicas ask for, of whatever kinds. */
  readonly accelerators: number;
}

/** `get` diagnoses nothing for an output that does not depend on the cause. */
export type ListedSummary = Summary & Partial<DiagnosedSummary>;

type Counts = Pick<Summary, 'message' | 'ready' | 'wanted' | 'restarts' | 'damage'>;

export const sum = (counts: readonly number[]): number => counts.reduce((a, b) => a + b, 0);
const readyAmong = (replicas: readonly Replica[]): number => replicas.filter(({ isReady }) => isReady).length;
const restartsAmong = (replicas: readonly Replica[]): number => sum(replicas.map(({ restarts }) => restarts));

/** If `replicas` is undefined, the counts come from the status. */
export function summarize(workload: Workload, replicas: readonly Replica[] | undefined): Summary {
  const { namespace, name, creationTimestamp } = workload.object.metadata;
  return {
    kind: workload.kind.kind,
    namespace,
    name,
    state: stateOf(workload),
    ...(workload.type === 'job' ? countJob(workload, replicas) : countShuffle(workload, replicas)),
    createdAt: creationTimestamp,
  };
}

/** For a workload whose spec or status makes `summarize` throw. */
export function summarizeUnreadable({ kind, object: { metadata } }: Workload, problem: string): Summary {
  return {
    kind: kind.kind,
    namespace: metadata.namespace,
    name: metadata.name,
    state: 'Unknown',
    message: problem,
    ready: undefined,
    wanted: 0,
    restarts: undefined,
    createdAt: metadata.creationTimestamp,
    damage: undefined,
  };
}

/** An initializer that has finished is left out, since a job would otherwise seem to lack a replica for as long as it trains. */
export function countedGroups({ kind, object, trainJob }: JobWorkload): ReplicaGroup[] {
  const isFinishedInitializer = (type: string): boolean =>
    !!trainJob?.object.status?.jobsStatus?.some(({ name, succeeded }) => name === type && succeeded > 0) &&
    replicatedJobsOf(kind, object).some(
      ({ name, step = name }) => name === type && step.endsWith('-initializer'),
    );
  return applyDefaults(kind, object).groups.filter(({ type }) => !isFinishedInitializer(type));
}

function countJob(job: JobWorkload, replicas: readonly Replica[] | undefined): Counts {
  const { record, damage } = recordOf(trainingRecord, job);
  const active = Object.values(job.object.status?.replicaStatuses ?? {}).map((each) => each.active ?? 0);
  return {
    message: conditionOf(job)?.message,
    ready: replicas ? readyAmong(replicas) : sum(active),
    wanted: sum(countedGroups(job).map((group) => group.replicas)),
    restarts: damage
      ? undefined
      : (restartsIn(record) ?? record.replacements + restartsAmong(replicas ?? [])),
    damage,
  };
}

/** Each incident is one restart, however many replicas failed in it. One that ended the job, or was tolerated, is none. */
function restartsIn({ incidents, history }: TrainingRecord): number | undefined {
  const others = history?.filter(({ action, tolerated }) => action === 'Fail' || tolerated).length ?? 0;
  return incidents ? incidents - others : undefined;
}

function countShuffle(service: ShuffleWorkload, replicas: readonly Replica[] | undefined): Counts {
  const { spec, status } = service.object;
  const servers = replicas?.filter(({ type }) => type === 'server');
  return {
    message: status?.reason || undefined,
    ready: servers ? readyAmong(servers) : status?.servers?.ready,
    wanted: status?.servers?.wanted ?? applyShuffleDefaults(spec).shuffleServer.replicas ?? 1,
    restarts: servers && restartsAmong(servers),
    damage: recordOf(shuffleRecord, service).damage,
  };
}

export interface Layout {
  readonly withNamespace: boolean;
  readonly isWide: boolean;
}

/** Scripts read columns by position, so new ones go last, even after MESSAGE. */
export function summaryHeader({ withNamespace, isWide }: Layout): Row {
  const columns = ['NAME', 'KIND', 'STATE', 'READY', 'RESTARTS', 'AGE'];
  return [
    ...(withNamespace ? ['NAMESPACE'] : []),
    ...columns,
    ...(isWide ? ['MESSAGE'] : []),
    'CAUSE',
    'ACCELERATORS',
  ];
}

export function summaryRow(summary: ListedSummary, { withNamespace, isWide }: Layout, now: number): Row {
  const { namespace = '', name, kind, state, ready = '?', wanted, restarts = '?', message } = summary;
  const { cause = '?', outlook = 'waiting', accelerators = '?' } = summary;
  return [
    ...(withNamespace ? [namespace] : []),
    name,
    kind,
    stateSpan(state),
    `${ready}/${wanted}`,
    `${restarts}`,
    age(summary.createdAt, now),
    ...(isWide ? [message || '<none>'] : []),
    outlookSpan(outlook, cause),
    `${accelerators}`,
  ];
}
