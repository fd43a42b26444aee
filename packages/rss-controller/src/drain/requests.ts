import type { Drain, Upgrade } from '@muster/crd-schema';
import { controllerOf, isTerminating } from '@muster/labels';
import type { ReconcileContext } from '../reconcile-context.ts';
import type { ServerPod } from '../server-source.ts';
import { hasNewestTemplate, targetsOf } from '../upgrade.ts';
import type { DrainRequest } from './machine.ts';
import { upgradeBlocker } from './upgrade-blocker.ts';

/** Causes, the most urgent first. A person or a node drain is waiting for the first two. */
const URGENCY: readonly Drain['cause'][] = ['Eviction', 'Request', 'ScaleIn', 'Upgrade'];

export interface UpgradeState {
  readonly upgrade: Upgrade | undefined;
  /** Whether the revisions in the StatefulSet's status can be trusted. */
  readonly areRevisionsCurrent: boolean;
  /** Whether the user's ConfigMap is fit for a new pod. */
  readonly isConfigured: boolean;
}

/** The shuffle servers that should be drained, the most urgent first. */
export function drainRequestsOf(
  context: ReconcileContext,
  replicas: number,
  { upgrade, areRevisionsCurrent, isConfigured }: UpgradeState,
): DrainRequest[] {
  const { servers, set, record } = context;
  // Until the StatefulSet's controller has seen the new template, its revisions do not show which pods are outdated.
  // Meanwhile the upgrade keeps the drains that it has started, and starts no others.
  const draining = new Set(
    record.drains
      .filter(({ cause, step }) => cause === 'Upgrade' && step !== 'Readmitting')
      .map(({ uid }) => uid),
  );
  const targets = upgrade && areRevisionsCurrent ? targetsOf(upgrade, context) : undefined;
  const isTarget = (server: ServerPod): boolean =>
    targets?.has(server) ?? (upgrade !== undefined && draining.has(server.metadata.uid));
  // The pod belongs to an earlier StatefulSet. The garbage collector is trying to delete it, and the new one needs its
  // name.
  const live = nonTerminating(servers);
  const fromEarlierSet = new Set(
    set && live.filter((server) => (controllerOf(server)?.uid ?? set.metadata.uid) !== set.metadata.uid),
  );
  const isFromEarlierSet = (server: ServerPod): boolean => fromEarlierSet.has(server);

  const causeOf = (server: ServerPod): Drain['cause'] | undefined => {
    if (server.ordinal >= replicas) return 'ScaleIn';
    if (server.isRequested && server.isEvicting) return 'Eviction';
    if (isTarget(server)) return 'Upgrade';
    return server.isRequested || isFromEarlierSet(server) ? 'Request' : undefined;
  };
  // A drain may switch the StatefulSet's update strategy, which briefly makes its status stale. The drain keeps its
  // recorded choice meanwhile, or the strategy would be switched straight back.
  const wantedNewest = ({ metadata }: ServerPod): boolean =>
    upgrade !== undefined &&
    !areRevisionsCurrent &&
    record.drains.some(({ uid, toNewest }) => uid === metadata.uid && toNewest);
  const toNewest = (server: ServerPod): boolean =>
    hasNewestTemplate(server, upgrade, context) ||
    (isTarget(server) && upgrade?.type !== 'FullRestart') ||
    wantedNewest(server);
  // A new StatefulSet creates pods from the lowest ordinal up. No other drain gets its replacement until the earlier
  // StatefulSet's pods are gone, so those go first, lowest ordinal first.
  const urgency = ({ server, cause }: DrainRequest): number =>
    isFromEarlierSet(server) ? -1 : URGENCY.indexOf(cause);
  const rank = ({ server }: DrainRequest): number =>
    isFromEarlierSet(server) ? server.ordinal : -server.ordinal;

  const blockerOf = upgradeBlocker(context, isConfigured);

  return live
    .flatMap((server): DrainRequest[] => {
      const cause = causeOf(server);
      if (!cause) return [];
      const isUpgrade = cause === 'Upgrade';
      const canWait = isUpgrade && !server.isRequested && !isFromEarlierSet(server);
      return [
        {
          server,
          cause,
          toNewest: toNewest(server),
          canWait,
          blockedBy: isUpgrade ? blockerOf(server) : undefined,
        },
      ];
    })
    .sort((a, b) => urgency(a) - urgency(b) || rank(a) - rank(b));
}

export function nonTerminating(servers: ReconcileContext['servers']): ServerPod[] {
  return [...servers.values()].filter((server) => !isTerminating(server));
}
