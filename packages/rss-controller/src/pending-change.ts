import type { PendingChange, RecordedConf } from '@muster/crd-schema';
import { hasPodFromBeforeEdit } from './conf/recorded-conf.ts';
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
  context: ReconcileContext,
  { wanted, upgrade }: Pick<Sync, 'wanted' | 'upgrade'>,
  conf: RecordedConf | undefined,
): PendingChange | undefined {
  const { shuffle, record, set, servers } = context;
  if (!set || shuffle.spec.shuffleServer.sync) return undefined;
  const specified = serverSetOf(shuffle);
  const hasValidOverlay = !shuffle.policy.brokenPatches.includes('server');
  if (hasValidOverlay && !templateChange(set, specified.template).isUpToDate) return 'Template';
  if (!hasAutoscaler(shuffle) && !wanted.isAutoscaled && specified.replicas !== wanted.replicas)
    return 'Replicas';
  // An upgrade under way may be about to replace the shuffle servers that the other two are about.
  if (upgrade) return undefined;
  // A FullUpgrade leaves no shuffle server outdated. A revision after it comes from a webhook that stamps every write.
  const mayBeOutdated =
    shuffle.spec.shuffleServer.upgradeStrategy.type !== 'FullUpgrade' ||
    record.pendingChange === 'OutdatedServers';
  if (mayBeOutdated && nonTerminating(servers).some(({ revision }) => revision !== set.status.updateRevision))
    return 'OutdatedServers';
  return hasPodFromBeforeEdit(conf, context) ? 'ServerConf' : undefined;
}
