import type { ResourceDefinition } from '@muster/crd-schema';
import type { KubeObject, Stored } from '@muster/kube-client';
import { jobKindOf, type Manifest } from '../manifest/manifest.ts';
import type { TargetCluster } from './target.ts';

export interface Submitted {
  readonly kind: ResourceDefinition;
  readonly job: Stored<KubeObject>;
}

/** Sends the manifest, jobs last, so that a refused ConfigMap leaves no job waiting for it. */
export async function submit(
  { objects, jobs }: Manifest,
  { kubectl, namespace }: TargetCluster,
): Promise<Submitted[]> {
  const send = (verb: string, object: KubeObject) =>
    kubectl(
      [verb, '--filename=-', '--output=json', `--namespace=${object.metadata?.namespace || namespace}`],
      {
        input: JSON.stringify(object),
      },
    );
  for (const object of objects.filter((object) => !jobKindOf(object))) {
    await send(object.metadata?.name ? 'apply' : 'create', object);
  }
  const submitted: Submitted[] = [];
  for (const { kind, job } of jobs) {
    submitted.push({ kind, job: JSON.parse(await send('create', job)) as Stored<KubeObject> });
  }
  return submitted;
}
