import type { ObjectMeta } from '@muster/kubernetes-api/meta/v1';
import type { Plan } from './plan.ts';

/** Labels and annotations by key. `undefined` means that the key should be absent. */
export interface WantedMetadata {
  readonly labels?: Readonly<Record<string, string | undefined>>;
  readonly annotations?: Readonly<Record<string, string | undefined>>;
}

/**
 * A plan's `patch` that gives the owner these labels and annotations, or `undefined` if it has them. Other keys are
 * left alone. The owners' `trim` must keep the keys that are given here.
 */
export function metadataPatch(
  owner: { readonly metadata: WantedMetadata },
  wanted: WantedMetadata,
): Plan['patch'] {
  const changes = (['labels', 'annotations'] as const).flatMap((field) => {
    const changed = Object.entries(wanted[field] ?? {})
      .filter(([key, value]) => owner.metadata[field]?.[key] !== value)
      .map(([key, value]) => [key, value ?? null]);
    return changed.length > 0 ? [[field, Object.fromEntries(changed)]] : [];
  });
  // A merge patch removes a key by setting it to null. `ObjectMeta` has no null, hence the cast.
  return changes.length > 0 ? { value: { metadata: Object.fromEntries(changes) as ObjectMeta } } : undefined;
}
