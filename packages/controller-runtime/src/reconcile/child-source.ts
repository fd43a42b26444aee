import type { KubeObject, Stored, StoredMeta } from '@muster/kube-client';
import { controllerOf, type Labels } from '@muster/labels';
import type { Source } from '../cache/source.ts';
import type { Tracked } from './controller.ts';

export interface OwnerName {
  readonly kind: string;
  readonly name: string;
}

export interface ChildSourceOptions<Kept extends Tracked, Wire extends KubeObject> {
  readonly resource: Source<Kept, Wire>['resource'];
  readonly labelSelector?: string;
  trim(object: Stored<Wire>, previous: Kept | undefined): Kept;
  /** The owner that a child's labels point to, which may want to adopt it. */
  claimant?(child: Kept): OwnerName | undefined;
}

/** Indexes children by the owner that controls them and by the one that their labels name. */
export function childSource<Kept extends Tracked, Wire extends KubeObject>(
  options: ChildSourceOptions<Kept, Wire>,
): Source<Kept, Wire> {
  const { claimant, ...source } = options;
  return {
    ...source,
    indexKeys(child) {
      const keyOf = (owner: OwnerName | undefined): string | undefined =>
        owner && ownerKey(owner.kind, child.metadata.namespace, owner.name);
      const controlling = keyOf(controllerOf(child));
      const claiming = keyOf(claimant?.(child));
      if (controlling === undefined) return claiming === undefined ? [] : [claiming];
      return claiming === undefined || claiming === controlling ? [controlling] : [controlling, claiming];
    },
  };
}

/** By name, not uid: an owner must also see what its predecessor left behind. */
export function ownerKey(kind: string, namespace: string | undefined, name: string): string {
  return `${kind}/${namespace ?? ''}/${name}`;
}

/** Identity, lifetime, the controller reference and the named labels. Annotations and managed fields are the bulk, and go. */
export function trimMetadata(metadata: StoredMeta, labelKeys: readonly string[] = []): Tracked['metadata'] {
  const { name, namespace, uid, resourceVersion, creationTimestamp, deletionTimestamp } = metadata;
  const controller = controllerOf({ metadata });
  return {
    name,
    namespace,
    uid,
    resourceVersion,
    creationTimestamp,
    deletionTimestamp,
    labels: pick(metadata.labels, labelKeys),
    ownerReferences: controller && [controller],
  };
}

function pick(labels: Labels | undefined, keys: readonly string[]): Labels {
  const kept: Record<string, string> = {};
  for (const key of keys) if (labels?.[key] !== undefined) kept[key] = labels[key];
  return kept;
}
