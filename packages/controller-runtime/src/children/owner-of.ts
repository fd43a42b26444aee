import type { Resource } from '@muster/kube-client';
import type { Owner } from '@muster/labels';
import type { Tracked } from '../reconcile/controller.ts';

/** The identity that children refer to. A cached object need not hold its own kind, so `resource` supplies it. */
export function ownerOf({ apiVersion, kind }: Resource, { metadata }: Tracked): Owner {
  const { namespace = '', name, uid } = metadata;
  return { apiVersion, kind, namespace, name, uid };
}
