import type { KubeClient } from '@muster/kube-client';
import { controllerOf } from '@muster/labels';
import type { Stage } from '../stage/stage.ts';

/** Referees one process's creations. The API server refuses a repeated one, so the history cannot show it. */
export function refereeCreations({ history, violated }: Stage, client: KubeClient): KubeClient {
  const confirmed = new Set<string>();
  return {
    ...client,
    async submit(resource, object, options) {
      const { namespace, name = '' } = object.metadata ?? {};
      const owner = controllerOf({ metadata: { ...object.metadata, name } })?.uid;
      const holder = history.get(resource, namespace, name);
      if (holder && confirmed.has(holder.metadata.uid) && controllerOf(holder)?.uid === owner)
        violated(
          'no child is created twice',
          `${resource.kind} ${name} exists, and the operator was told so`,
        );
      const metadata = await client.submit(resource, object, options);
      confirmed.add(metadata.uid);
      return metadata;
    },
  };
}
