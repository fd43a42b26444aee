import type { KubeClient, KubeObject, Stored } from '@muster/kube-client';
import { controllerOf } from '@muster/labels';
import { attempt, type Stage } from './stage.ts';

const RETRY_MS = 2000;

/** Deletes whatever has lost its controller, after a delay. */
export function collectGarbage(
  { history, clock, tally }: Stage,
  client: KubeClient,
  delayMs: () => number,
  counted?: string,
): void {
  const live = new Map<string, { readonly plural: string; readonly object: Stored<KubeObject> }>();
  const isGarbage = (object: Stored<KubeObject>): boolean => {
    const owner = controllerOf(object);
    return owner !== undefined && !live.has(owner.uid) && !object.metadata.deletionTimestamp;
  };
  const collect = async (uid: string): Promise<void> => {
    const found = live.get(uid);
    if (!found || !isGarbage(found.object)) return;
    if (counted) tally(counted);
    const { apiVersion = '', kind = '', metadata } = found.object;
    await attempt(
      client.delete({ apiVersion, kind, plural: found.plural, namespaced: true }, metadata, { uid }),
    );
    clock.after(RETRY_MS, () => void collect(uid));
  };

  history.follow(({ plural, object, before, after }) => {
    if (plural === 'events' || plural === 'leases') return;
    if (after) live.set(object.metadata.uid, { plural, object });
    else live.delete(object.metadata.uid);
    const suspects = after
      ? [object].filter(() => !before)
      : [...live.values()]
          .map((each) => each.object)
          .filter((each) => controllerOf(each)?.uid === object.metadata.uid);
    for (const { metadata } of suspects.filter(isGarbage))
      clock.after(delayMs(), () => void collect(metadata.uid));
  });
}
