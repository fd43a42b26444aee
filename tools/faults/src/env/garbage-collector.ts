import type { KubeClient, KubeObject, Resource, Stored } from '@muster/kube-client';
import { controllerOf } from '@muster/labels';
import type { TestEnv } from './env.ts';
import { ignoreFailure } from './requests.ts';

const RETRY_MS = 2000;

/** Deletes each object whose controller no longer exists, after a delay. Each deletion is counted as `countAs`. */
export function collectGarbage(
  { history, clock, count }: TestEnv,
  client: KubeClient,
  delayMs: () => number,
  countAs?: string,
): void {
  const live = new Map<string, { readonly resource: Resource; readonly object: Stored<KubeObject> }>();
  const isGarbage = (object: Stored<KubeObject>): boolean => {
    const owner = controllerOf(object);
    return owner !== undefined && !live.has(owner.uid) && !object.metadata.deletionTimestamp;
  };
  const collect = async (uid: string): Promise<void> => {
    const found = live.get(uid);
    if (!found || !isGarbage(found.object)) return;
    if (countAs) count(countAs);
    await ignoreFailure(client.delete(found.resource, found.object.metadata, { uid }));
    clock.after(RETRY_MS, () => void collect(uid));
  };
  const childrenOf = (uid: string): Stored<KubeObject>[] =>
    [...live.values()].map(({ object }) => object).filter((object) => controllerOf(object)?.uid === uid);

  history.follow(({ resource, object, before, after }) => {
    if (resource.plural === 'events' || resource.plural === 'leases') return;
    const { uid } = object.metadata;
    if (after) live.set(uid, { resource, object });
    else live.delete(uid);
    // An object becomes garbage when its controller is removed, or is garbage from the start.
    const candidates = !after ? childrenOf(uid) : before ? [] : [object];
    for (const { metadata } of candidates.filter(isGarbage))
      clock.after(delayMs(), () => void collect(metadata.uid));
  });
}
