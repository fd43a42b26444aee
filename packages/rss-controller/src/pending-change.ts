import type { PendingChange, RecordedConf } from '@muster/crd-schema';
import { nonTerminating } from './drain/requests.ts';
import { hasAutoscaler, serverSetOf } from './objects/server-set.ts';
import { templateChange } from './objects/template-change.ts';
import type { ReconcileContext } from './reconcile-context.ts';
import type { Sync } from './sync.ts';

/**
 * A change that the user has made, and that reaches the shuffle servers only with another sync. If there are several it
 * is the first, in the order in which to deliver them. It is meaningful only while the StatefulSet is as last synced.
 */
export function pendingChangeOf(
  { shuffle, set, servers }: ReconcileContext,
  { wanted, upgrade }: Pick<Sync, 'wanted' | 'upgrade'>,
  conf: RecordedConf | undefined,
): PendingChange | undefined {
  if (!set || shuffle.spec.shuffleServer.sync) return undefined;
  const specified = serverSetOf(shuffle);
  const hasValidOverlay = !shuffle.policy.brokenPatches.includes('server');
  if (hasValidOverlay && !templateChange(set, specified.template).isUpToDate) return 'Template';
  if (!hasAutoscaler(shuffle) && !wanted.isAutoscaled && specified.replicas !== wanted.replicas)
    return 'Replicas';
  // An upgrade under way may be about to replace the shuffle servers that the other two are about.
  if (upgrade) return undefined;
  const live = nonTerminating(servers);
  if (live.some(({ revision }) => revision !== set.status.updateRevision)) return 'OutdatedServers';
  return live.some(({ createdAt }) => createdAt <= (conf?.editedAfter ?? -1)) ? 'ServerConf' : undefined;
}
