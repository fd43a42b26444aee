import {
  patchText,
  type RuntimePatch,
  TrainJob,
  type TrainJobSpec,
  validateResource,
} from '@muster/crd-schema';
import type { AdmissionRequest } from '../review/request.ts';
import type { JsonPatchOperation, Verdict } from '../review/verdict.ts';

/**
 * Sets the `time` of each entry of `runtimePatches` to when it last changed. A new entry keeps a time that it came with,
 * as one that is restored from a backup does.
 */
export function stampPatches({ object, oldObject }: AdmissionRequest, now: Date): Verdict {
  const stamp = now.toISOString().replace(/\.\d+Z$/, 'Z');
  const before = new Map(patchesOf(oldObject).map((each) => [each.manager, each]));
  const patch = patchesOf(object).flatMap((entry, index): JsonPatchOperation[] => {
    // An item that is not an object has no field to set. The schema refuses it next.
    if (!entry.manager) return [];
    const old = before.get(entry.manager);
    const time = old ? (patchText(old) === patchText(entry) ? old.time : stamp) : (entry.time ?? stamp);
    return time === undefined || time === entry.time
      ? []
      : [{ op: 'add', path: `/spec/runtimePatches/${index}/time`, value: time }];
  });
  return { allowed: true, patch };
}

/** Mutating webhooks run before the API server checks types, so values of the wrong type are left out first. */
function patchesOf(job: unknown): readonly RuntimePatch[] {
  return (validateResource(TrainJob, job).pruned?.spec as TrainJobSpec | undefined)?.runtimePatches ?? [];
}
