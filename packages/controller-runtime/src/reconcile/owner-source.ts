import type { KubeObject, Resource, Stored } from '@muster/kube-client';
import type { Source } from '../cache/source.ts';
import { keepWhole } from './trim.ts';

/** A watch on the objects to reconcile, which caches them whole. To keep less, write `{ resource, trim }` instead. */
export function ownerSource<T extends KubeObject>(
  resource: Resource<T>,
  options: { readonly labelSelector?: string } = {},
): Source<Stored<T>, T> {
  return { ...options, resource, trim: keepWhole };
}
