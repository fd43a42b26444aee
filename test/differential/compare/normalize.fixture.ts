import type { KubeObject } from '@muster/kube-client';

/**
 * A stored object without the fields that the API server generates, and with each key of `aliases` replaced by its value
 * wherever it occurs. Give it the side's namespace and the owner's uid.
 */
export function normalize<T extends KubeObject>(object: T, aliases: Readonly<Record<string, string>>): T {
  const {
    uid,
    resourceVersion,
    generation,
    creationTimestamp,
    managedFields,
    deletionTimestamp,
    ...metadata
  } = object.metadata ?? {};
  // Items of a list come without these two, and those of a watch with them.
  const { apiVersion, kind, ...rest } = object;
  const kept = { ...rest, metadata: { ...metadata, ...(deletionTimestamp && { deletionTimestamp: 'set' }) } };
  return JSON.parse(
    Object.entries(aliases).reduce((text, [from, to]) => text.replaceAll(from, to), JSON.stringify(kept)),
  ) as T;
}
