import { isDeepStrictEqual } from 'node:util';
import { type Observed, type Plan, timestamp } from '@muster/controller-runtime';
import type { ShuffleCondition, ShufflePhase, ShuffleStatus } from '@muster/crd-schema';
import { livingOf } from './drain/demands.ts';
import type { DrainPlan } from './drain/plan-drains.ts';
import type { Problem } from './objects/index.ts';
import type { Scene } from './scene.ts';
import type { CachedService } from './service-source.ts';

export interface Summary {
  readonly phase: ShufflePhase;
  /** What someone has to put right. */
  readonly problems: readonly Problem[];
  /** What else the service waits for, each completing "Waiting for". */
  readonly waits: readonly string[];
  readonly coordinators?: { readonly wanted: number; readonly ready: number; readonly isRolling: boolean };
  readonly replicas: number;
  readonly drains?: DrainPlan;
}

/** The Go operator's CRD keeps only these. Comparing with what it kept would make every pass write. */
const basics = ({ phase, reason, targetKeys, deletedKeys }: Partial<ShuffleStatus>): unknown[] => [
  phase,
  reason,
  targetKeys,
  deletedKeys,
];

export function lastStatus({ status }: CachedService, observed: Observed): Partial<ShuffleStatus> {
  const written = observed.writtenStatus as ShuffleStatus | undefined;
  const wasPruned =
    status &&
    written &&
    status.observedGeneration === undefined &&
    isDeepStrictEqual(basics(status), basics(written));
  return wasPruned ? written : (status ?? {});
}

/** The part of a plan that stores the status. Nothing, if nothing changes. */
export function keepStatus(scene: Scene, summary: Summary): Pick<Plan<ShuffleStatus>, 'status'> {
  const { service, servers, set } = scene;
  const { phase, coordinators, replicas, drains } = summary;
  const living = livingOf(servers);
  const ready = living.filter(({ isReady }) => isReady).length;
  const reason = reasonOf(summary);

  const value: ShuffleStatus = {
    phase,
    ...(reason && { reason }),
    ...keysOf(scene, summary),
    observedGeneration: service.generation,
    conditions: conditionsOf(scene, summary, ready, reason),
    ...(coordinators && { coordinators: { wanted: coordinators.wanted, ready: coordinators.ready } }),
    servers: {
      wanted: replicas,
      ready,
      updated: living.filter(({ revision }) => revision === set?.status.updateRevision).length,
    },
    ...(drains?.statuses.length ? { drains: [...drains.statuses] } : {}),
  };
  return isDeepStrictEqual(value, scene.status) ? {} : { status: { value } };
}

const DRAINS_TOLD = 3;

/** Every wait is here too, as this is the one field for it that the Go operator's CRD keeps. */
function reasonOf({ problems, waits, drains }: Summary): string {
  const started = drains?.statuses.filter(({ step }) => step !== 'Queued') ?? [];
  const untold = Math.max(0, started.length - DRAINS_TOLD) + (drains?.queued ?? 0);
  return [
    ...problems.map(({ message }) => message),
    ...started
      .slice(0, DRAINS_TOLD)
      .map(({ pod, waitingFor }) => `The drain of ${pod} waits for ${waitingFor}`),
    ...(untold > 0 ? [`${untold} more to drain`] : []),
    ...waits.map((wait) => `Waiting for ${wait}`),
  ]
    .map((sentence) => (sentence.endsWith('.') ? sentence : `${sentence}.`))
    .join(' ');
}

/** As with the Go operator, servers that have gone are remembered until the upgrade or teardown ends. */
function keysOf(
  { status, record, servers }: Scene,
  { phase, drains }: Summary,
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
  { service, status, now }: Scene,
  summary: Summary,
  ready: number,
  reason: string,
): ShuffleCondition[] {
  const { phase, problems, coordinators, replicas, drains } = summary;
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
  const lack = firstOf({
    CoordinatorsNotReady: !coordinators || coordinators.ready < coordinators.wanted || coordinators.isRolling,
    ServersNotReady: ready < replicas,
  });
  const obstacle = problems[0]?.reason ?? change ?? lack;
  return [
    condition(
      'Ready',
      !obstacle,
      obstacle ?? 'Ready',
      obstacle ? reason : 'All coordinators and servers are ready.',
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
