// Kueue updates a TrainJob by reading it into Go's types and writing all of it back. That respells quantities (0.5 as
// 500m) and drops empty values. So a field is unchanged if it has the same canonical form.

import { canonicalize } from '../schema/canonicalize.ts';
import type { EmbeddedTypes } from '../schema/embedded.ts';
import type { RuntimePatch } from './job-spec.ts';

export const isSame = (type: keyof EmbeddedTypes, a: unknown, b: unknown): boolean =>
  JSON.stringify(canonicalize(type, a)) === JSON.stringify(canonicalize(type, b));

/** A canonical form, for comparing: two patches that differ only in their `time` or in spelling have the same text. */
export function patchText({ manager, trainingRuntimeSpec }: RuntimePatch): string {
  const { metadata, spec } = trainingRuntimeSpec?.template ?? {};
  const jobs = (spec?.replicatedJobs ?? []).map(({ name, template }) => [
    name,
    canonicalize('PodTemplateSpec', { metadata: template?.metadata }),
    canonicalize('PodTemplateSpec', template?.spec?.template),
  ]);
  return JSON.stringify([manager, canonicalize('PodTemplateSpec', { metadata }), jobs]);
}

export const areSamePatches = (a: readonly RuntimePatch[] = [], b: readonly RuntimePatch[] = []): boolean =>
  a.map(patchText).join() === b.map(patchText).join();
