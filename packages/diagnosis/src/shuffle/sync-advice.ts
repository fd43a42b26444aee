// Shuffle servers follow the spec only at a sync, and each strategy delivers something different.

import type { PendingChange, ShuffleService } from '@muster/crd-schema';
import type { Stored } from '@muster/kube-client';
import { lines } from '../text.ts';

export interface SyncAdvice {
  /** What has not reached the shuffle servers. One sentence. */
  readonly summary: string;
  /** The `upgradeStrategy.type` that delivers it to all of them. */
  readonly strategy: string;
  /** What to set, and why the spec's own strategy would not do. */
  readonly advice: string;
  readonly command: string;
}

const SUMMARIES: Readonly<Record<PendingChange, string>> = {
  Template: "The shuffle servers' spec has changed since the last sync.",
  Replicas: 'The number of shuffle servers in the spec has changed since the last sync.',
  OutdatedServers: 'Some shuffle servers run an older template than the one that was last synced.',
  ServerConf:
    'server.conf was edited after some shuffle servers started, and they read it only at their start.',
};

/** `undefined` for a change that only a newer release knows. */
export function syncAdviceFor(
  service: Stored<ShuffleService>,
  change: PendingChange,
): SyncAdvice | undefined {
  if (!Object.hasOwn(SUMMARIES, change)) return undefined;
  const { name, namespace } = service.metadata;
  const { type, partition } = service.spec?.shuffleServer.upgradeStrategy ?? {};
  // Scaling needs no particular strategy, so a partial upgrade is left as it is. The other two would restart servers.
  const keepsPartition = change === 'Replicas' && type === 'PartitionUpgrade';
  const strategy = change === 'ServerConf' ? 'FullRestart' : keepsPartition ? type : 'FullUpgrade';
  const shortfalls: Record<string, string> = {
    FullUpgrade: 'replaces only shuffle servers whose template is outdated',
    PartitionUpgrade: `replaces only outdated shuffle servers from ordinal ${partition} up`,
    SpecificUpgrade: 'replaces the shuffle servers in specificNames, and no others',
    FullRestart: 'restarts every shuffle server with the template that it already has',
  };
  const patch = { spec: { shuffleServer: { sync: true, upgradeStrategy: { type: strategy } } } };
  return {
    summary: SUMMARIES[change],
    strategy,
    advice: lines(
      `Set spec.shuffleServer.sync to true, with the strategy ${strategy}.`,
      type &&
        type !== strategy &&
        Object.hasOwn(shortfalls, type) &&
        `The spec has ${type}, which ${shortfalls[type]}.`,
      change === 'ServerConf' &&
        'Set the strategy back afterwards, since FullRestart delivers no change of the spec.',
      change === 'Replicas' &&
        !keepsPartition &&
        'FullUpgrade also replaces any shuffle server that has an older template. To keep those, use PartitionUpgrade with a partition of at least replicas.',
    ).join(' '),
    command: `kubectl patch rss -n ${namespace} ${name} --type merge -p '${JSON.stringify(patch)}'`,
  };
}

/** For a shuffle server's problem that an edit of the spec may correct. */
export function afterEditingSpec(service: Stored<ShuffleService>): string[] {
  const sync = syncAdviceFor(service, 'Template');
  return sync
    ? [`A corrected spec reaches the shuffle servers only with a sync. ${sync.advice}`, sync.command]
    : [];
}
