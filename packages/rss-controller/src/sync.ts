import { normal, type Notice } from '@muster/controller-runtime';
import type { Upgrade } from '@muster/crd-schema';
import { isServerSet, type ServerSet, serverSetOf, snapshotOf } from './objects/index.ts';
import { isUnborn, type Scene } from './scene.ts';
import { beginUpgrade, unknownNames } from './upgrade.ts';

export interface Sync {
  /** What the StatefulSet should be. */
  readonly wanted: ServerSet;
  /** The same, unless it is too large to record. */
  readonly synced: ServerSet | undefined;
  readonly upgrade: Upgrade | undefined;
  /** Whether `sync: true` has been taken up, and is to be reset once the StatefulSet follows. */
  readonly isApplying: boolean;
  readonly notices: readonly Notice[];
}

/** The record shares 256 kB with the user's annotations. Without its copy, only the repair of an edited template is lost. */
const LARGEST_COPY = 100_000;

/** The servers follow the spec only at creation and when `sync` is set. `mayApply` is false while the request makes no sense. */
export function syncOf(scene: Scene, mayApply: boolean): Sync {
  const { service, shuffle, record, status, set } = scene;
  const isApplying = shuffle.spec.shuffleServer.sync && mayApply;
  const lastSynced = isServerSet(record.synced) ? record.synced : set && snapshotOf(set, shuffle);
  const wanted = isApplying || isUnborn(scene) || !lastSynced ? serverSetOf(shuffle) : lastSynced;
  const base = {
    wanted,
    synced: JSON.stringify(wanted).length <= LARGEST_COPY ? wanted : undefined,
    isApplying,
  };

  const isNewRequest = isApplying && record.upgrade?.generation !== service.generation;
  // Only the Go operator leaves this phase behind with no record at all.
  const isInherited = status.phase === 'Upgrading' && record.revision === 0 && mayApply;
  if (!isNewRequest && !isInherited) return { ...base, upgrade: record.upgrade, notices: [] };

  const done = isNewRequest ? [] : (status.deletedKeys ?? []).map((key) => key.split('/')[1] ?? '');
  const upgrade = beginUpgrade(scene, done);
  return {
    ...base,
    upgrade,
    notices: [
      normal('UpgradeStarted', `Applying the spec to the servers, by ${upgrade.type}`),
      ...unknownNames(scene),
    ],
  };
}
