import { timestamp } from '@muster/controller-runtime';
import { type Drain, type DrainStatus, RECORD_ANNOTATION, ShuffleAnnotation } from '@muster/crd-schema';
import type { ReconcileContext } from '../reconcile-context.ts';
import type { ServerPod } from '../server-source.ts';
import { holdersOf } from './holders.ts';
import type { DrainProgress, DrainRequest } from './machine.ts';

/** What the status shows of the drains. */
export interface DrainSummary {
  /** For the record. */
  readonly drains: Drain[];
  readonly statuses: readonly DrainStatus[];
  /** How many shuffle servers wait for their drain to start. */
  readonly queued: number;
}

/** A drain whose pod still exists, with the number of applications that it last reported. */
export interface ActiveDrain extends DrainProgress {
  readonly server: ServerPod;
  readonly applications: number | undefined;
}

/** The status lists only the first few queued drains, so that it stays small with thousands of shuffle servers. */
const QUEUED_SHOWN = 5;
const ITS_TURN = `its turn; ${ShuffleAnnotation.maxDraining} sets how many are drained at once`;
const RECORD_WRITTEN = `the annotation ${RECORD_ANNOTATION} to be written`;

export function summarizeDrains(
  context: ReconcileContext,
  progress: readonly DrainProgress[],
  active: readonly ActiveDrain[],
  queued: readonly DrainRequest[],
): DrainSummary {
  const started = progress.map((each) => {
    const { server, applications } = active.find(({ drain }) => drain === each.drain) ?? {};
    const holders = server && applications ? holdersOf(context, server) : [];
    return {
      ...statusOf(each),
      ...(applications !== undefined && { applications: Math.min(Math.ceil(applications), 2 ** 31 - 1) }),
      ...(holders.length > 0 && { holders }),
    };
  });
  const waiting = queued
    .slice(0, QUEUED_SHOWN)
    .map(({ server, cause, blockedBy }) =>
      queuedStatus(server.metadata.name, cause, blockedBy ?? ITS_TURN, context),
    );
  return {
    drains: progress.map(({ drain }) => drain),
    statuses: [...started, ...waiting],
    queued: queued.length,
  };
}

/** What the status says of the drains while the record cannot be written, and they stay as they are stored. */
export function asRecorded(plan: DrainSummary, context: ReconcileContext): DrainSummary {
  const { drains } = context.record;
  const recorded = drains.map((drain): DrainStatus => {
    const stored = statusOf({ drain, waitingFor: RECORD_WRITTEN });
    const isUnchanged = ({ pod, step, since }: DrainStatus): boolean =>
      pod === stored.pod && step === stored.step && since === stored.since;
    return plan.statuses.find(isUnchanged) ?? stored;
  });
  const unstarted = plan.statuses.filter(({ pod }) => !drains.some((each) => each.pod === pod));
  return {
    drains,
    statuses: [
      ...recorded,
      ...unstarted.map(({ pod, cause }) => queuedStatus(pod, cause, RECORD_WRITTEN, context)),
    ],
    queued: plan.queued + unstarted.filter(({ step }) => step !== 'Queued').length,
  };
}

function statusOf({ drain, waitingFor }: DrainProgress): DrainStatus {
  const { pod, cause, step, startedAt, ids } = drain;
  return {
    pod,
    cause,
    step,
    since: timestamp(startedAt),
    waitingFor,
    ...(ids.length > 0 && { serverIds: ids }),
  };
}

function queuedStatus(
  pod: string,
  cause: string,
  waitingFor: string,
  { status, now }: ReconcileContext,
): DrainStatus {
  const since =
    status.drains?.find((each) => each.pod === pod && each.step === 'Queued')?.since ?? timestamp(now);
  return { pod, cause, step: 'Queued', since, waitingFor };
}
