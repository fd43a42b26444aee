import { isDeepStrictEqual } from 'node:util';
import {
  escapeWaits,
  type EventSpec,
  type ObservedState,
  type Plan,
  timestamp,
  waitsOf,
  withWaits,
} from '@muster/controller-runtime';
import {
  describeDrainWait,
  type PendingChange,
  type ShuffleCondition,
  type ShufflePhase,
  type ShuffleStatus,
  type UpgradeStatus,
} from '@muster/crd-schema';
import { nonTerminating } from './drain/requests.ts';
import type { DrainSummary } from './drain/statuses.ts';
import type { ReconcileContext } from './reconcile-context.ts';
import type { CachedShuffleService } from './shuffle-service-source.ts';

export interface StatusInput {
  readonly phase: ShufflePhase;
  /** The plan's events. Those made by `waiting` say what a person has to correct. */
  readonly events?: readonly EventSpec[];
  /** What it waits for in the ordinary course of things. Each entry completes the sentence "Waiting for …". */
  readonly waits: readonly string[];
  readonly coordinators?: { readonly wanted: number; readonly ready: number; readonly isRolling: boolean };
  readonly replicas: number;
  readonly drains?: DrainSummary;
  readonly upgrade?: UpgradeStatus | undefined;
  readonly pendingChange?: PendingChange | undefined;
}

/** The status fields that Uniffle's CRD does not prune. */
const unprunedFields = ({ phase, reason, targetKeys, deletedKeys }: Partial<ShuffleStatus>): unknown[] => [
  phase,
  reason,
  targetKeys,
  deletedKeys,
];

/**
 * The status as this operator last wrote it. Uniffle's CRD prunes the conditions and the drains, and without their
 * earlier times each reconcile would compute a new status.
 */
export function lastStatus(
  { status }: CachedShuffleService,
  observed: ObservedState,
): Partial<ShuffleStatus> {
  const written = observed.writtenStatus as ShuffleStatus | undefined;
  const wasPruned =
    status &&
    written &&
    status.observedGeneration === undefined &&
    isDeepStrictEqual(unprunedFields(status), unprunedFields(written));
  return wasPruned ? written : (status ?? {});
}

/** The part of a plan that holds the status. */
export function planStatus(
  context: ReconcileContext,
  input: StatusInput,
): Pick<Plan<ShuffleStatus>, 'status'> {
  const { service, servers, set } = context;
  const { phase, coordinators, replicas, drains, upgrade, pendingChange } = input;
  const live = nonTerminating(servers);
  const ready = live.filter(({ isReady }) => isReady).length;
  const problems = waitsOf(input, context.observed);
  const reason = reasonOf(input, problems);

  const value: ShuffleStatus = {
    phase,
    ...(reason && { reason }),
    ...keysOf(context, input),
    observedGeneration: service.generation,
    conditions: conditionsOf(context, input, { ready, reason, problem: problems[0] }),
    ...(coordinators && { coordinators: { wanted: coordinators.wanted, ready: coordinators.ready } }),
    servers: {
      wanted: replicas,
      ready,
      updated: live.filter(({ revision }) => revision === set?.status.updateRevision).length,
    },
    ...(drains?.statuses.length ? { drains: [...drains.statuses] } : {}),
    ...(upgrade && { upgrade }),
    ...(pendingChange && { pendingChange }),
  };
  return { status: { value, canWait: isDeepStrictEqual(milestonesOf(value), milestonesOf(context.status)) } };
}

/** What clients wait for. The rest of the status describes the way there, and changes with every pod. */
function milestonesOf(status: Partial<ShuffleStatus>): unknown[] {
  const { phase, observedGeneration, targetKeys, deletedKeys, conditions = [] } = status;
  return [phase, observedGeneration, targetKeys, deletedKeys, conditions.map((each) => each.status)];
}

const MAX_DRAINS_IN_REASON = 3;

/** `status.reason` repeats every problem and wait, because Uniffle's CRD prunes the other fields that hold them. */
function reasonOf({ phase, waits, drains, upgrade }: StatusInput, problems: readonly EventSpec[]): string {
  // Nothing else is tried for an invalid spec, and `withWaits` would cut a long list of errors short.
  if (phase === 'Failed') return problems.map(({ message }) => sentence(message)).join(' ');
  const started = drains?.statuses.filter(({ step }) => step !== 'Queued') ?? [];
  const omitted = Math.max(0, started.length - MAX_DRAINS_IN_REASON) + (drains?.queued ?? 0);
  const progress = [
    ...(upgrade ? [`${upgrade.type}: ${upgrade.done} of ${upgrade.total} shuffle servers done`] : []),
    ...started
      .slice(0, MAX_DRAINS_IN_REASON)
      .map((drain) => `The drain of ${drain.pod} waits for ${describeDrainWait(drain)}`),
    ...(omitted > 0 ? [`${omitted} more to drain`] : []),
    ...waits.map((wait) => `Waiting for ${wait}`),
  ]
    .map(sentence)
    .join(' ');
  return problems.length > 0 ? withWaits(progress || `It is ${phase}.`, problems) : progress;
}

function sentence(text: string): string {
  return escapeWaits(text.endsWith('.') ? text : `${text}.`);
}

/** As in Uniffle's operator, deleted shuffle servers stay in both lists until the upgrade or teardown ends. */
function keysOf(
  { status, record, servers }: ReconcileContext,
  { phase, drains }: StatusInput,
): Pick<ShuffleStatus, 'targetKeys' | 'deletedKeys'> {
  const gone = record.drains
    .filter(({ pod, uid }) => servers.get(pod)?.metadata.uid !== uid)
    .map(({ key }) => key);
  const remembered = phase === status.phase ? (status.deletedKeys ?? []) : [];
  const deleted = phase === 'Upgrading' || phase === 'Terminating' ? [...remembered, ...gone] : [];
  const targets = [
    ...deleted,
    ...(drains?.drains ?? []).filter(({ step }) => step !== 'Readmitting').map(({ key }) => key),
  ];
  const sorted = (keys: readonly string[]): string[] => [...new Set(keys)].sort();
  return {
    ...(targets.length > 0 && { targetKeys: sorted(targets) }),
    ...(deleted.length > 0 && { deletedKeys: sorted(deleted) }),
  };
}

function conditionsOf(
  { service, status, now }: ReconcileContext,
  input: StatusInput,
  { ready, reason, problem }: { ready: number; reason: string; problem: EventSpec | undefined },
): ShuffleCondition[] {
  const { phase, coordinators, replicas, drains } = input;
  const condition = (type: string, isTrue: boolean, why: string, message: string): ShuffleCondition => {
    const value = isTrue ? 'True' : 'False';
    const since = status.conditions?.find(
      (each) => each.type === type && each.status === value,
    )?.lastTransitionTime;
    return {
      type,
      status: value,
      reason: why,
      message,
      lastTransitionTime: since ?? timestamp(now),
      observedGeneration: service.generation,
    };
  };

  const change = firstOf({
    [phase]: phase !== 'Running' && phase !== 'Failed',
    Draining: !!drains?.statuses.length,
  });
  const notReady = firstOf({
    CoordinatorsNotReady: !coordinators || coordinators.ready < coordinators.wanted || coordinators.isRolling,
    ServersNotReady: ready < replicas,
  });
  const whyNotReady = problem?.reason ?? change ?? notReady;
  return [
    condition(
      'Ready',
      !whyNotReady,
      whyNotReady ?? 'Ready',
      whyNotReady ? reason : 'All coordinators and servers are ready.',
    ),
    condition(
      'Progressing',
      !!change,
      change ?? 'Settled',
      change ? reason : 'No upgrade or drain is under way.',
    ),
  ];
}

function firstOf(facts: Readonly<Record<string, boolean>>): string | undefined {
  return Object.keys(facts).find((name) => facts[name]);
}
