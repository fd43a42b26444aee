import { sleep } from '@muster/controller-runtime';
import { type KubeObject, Pods, type Resource, Services, type Stored } from '@muster/kube-client';
import { controllerOf, isTerminating } from '@muster/labels';
import type { TestEnv } from '../env/env.ts';
import { ignoreFailure } from '../env/requests.ts';
import { hasWatchedLabel } from './pod-history.ts';

const CHECK_EVERY_MS = 30_000;

const isUnseen = (object: Stored<KubeObject>): boolean =>
  controllerOf(object) !== undefined && !isTerminating(object) && !hasWatchedLabel(object);

/**
 * No watch shows a child whose label a webhook has removed. If the operator that created it ends before it has dealt
 * with it, the next one finds it only when the job needs its name. This deletes the others, as an administrator would.
 */
export function deleteUnseenChildren(
  env: TestEnv,
  namespace: string,
  isNeeded: (name: string) => boolean,
): void {
  const { client, clock, history, count, deletedByOthers } = env;
  const follow = async (
    resource: Resource,
    { metadata: { name, uid } }: Stored<KubeObject>,
  ): Promise<void> => {
    for (;;) {
      await sleep(clock, CHECK_EVERY_MS);
      const live = history.get(resource, namespace, name);
      if (live?.metadata.uid !== uid || !isUnseen(live)) return;
      if (isNeeded(name)) continue;
      count('unlabelled children that no operator knew of');
      deletedByOthers.add(uid);
      await ignoreFailure(client.delete(resource, live.metadata, { uid }));
    }
  };
  for (const resource of [Pods, Services] as Resource[])
    history.on(resource, namespace, ({ object, before }) => {
      if (!before && isUnseen(object)) void follow(resource, object);
    });
}
