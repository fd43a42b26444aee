import { type CachedObject, relatedSource, type Source, trimMetadata } from '@muster/controller-runtime';
import {
  ClusterTrainingRuntime,
  type RuntimeDefinition,
  type RuntimeObject,
  TrainingRuntime,
} from '@muster/crd-schema';
import { type CheckedRuntime, checkRuntime } from './checked-runtime.ts';

export type CachedRuntime = CachedObject & CheckedRuntime;

/** It repeats the whole spec. */
const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

function runtimeSource(resource: RuntimeDefinition): Source<CachedRuntime> {
  const { apiVersion, kind } = resource;
  return relatedSource<CachedRuntime, RuntimeObject>({
    resource,
    trim({ metadata, spec }) {
      const { managedFields, resourceVersion, ...kept } = metadata;
      const { [LAST_APPLIED]: lastApplied, ...annotations } = metadata.annotations ?? {};
      return {
        metadata: trimMetadata(metadata),
        ...checkRuntime({ apiVersion, kind, metadata: { ...kept, annotations }, spec }),
      };
    },
  });
}

export const runtimeSources: ReadonlyMap<RuntimeDefinition, Source<CachedRuntime>> = new Map(
  [TrainingRuntime, ClusterTrainingRuntime].map((kind) => [kind, runtimeSource(kind)]),
);
