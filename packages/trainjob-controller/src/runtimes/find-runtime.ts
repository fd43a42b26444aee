import { isDeepStrictEqual } from 'node:util';
import { type EventSpec, type ObservedState, waiting, warning } from '@muster/controller-runtime';
import { formatFieldErrors, missingRuntimeError, runtimeKindOf, snapshotName } from '@muster/crd-schema';
import { isControlledBy } from '@muster/labels';
import { summarizeErrors } from '@muster/training-job-controller/engine';
import { configMaps } from '../children/config-maps.ts';
import { type CachedTrainJob, manifestOf } from '../trainjob-source.ts';
import type { CheckedRuntime } from './checked-runtime.ts';
import { runtimeSources } from './sources.ts';

export interface FoundRuntime {
  /** The job's snapshot, or else the live runtime, which may be invalid. */
  readonly checked?: CheckedRuntime | undefined;
  readonly isSnapshot?: boolean;
  /** Why there is neither, or how the live one differs from the snapshot. */
  readonly events: readonly EventSpec[];
}

export function findRuntime(job: CachedTrainJob, observed: ObservedState): FoundRuntime {
  const kind = runtimeKindOf(manifestOf(job));
  const source = kind && runtimeSources.get(kind);
  // Validation reports that.
  if (!source) return { events: [] };
  const { name = '' } = job.spec?.runtimeRef ?? {};
  const live = observed.find(source, name);
  const configMap = observed.find(configMaps, snapshotName(job.metadata.name));
  // Another owner's ConfigMap may be an earlier job's. It is in the way of this job's own, and the engine says so.
  const snapshot = configMap && isControlledBy(configMap, job.metadata) ? configMap.snapshot : undefined;
  if (!snapshot) {
    const events = live
      ? []
      : [waiting('RuntimeNotFound', formatFieldErrors([missingRuntimeError(manifestOf(job))]))];
    return { checked: live, events };
  }

  const unusable = (problem: string): FoundRuntime => {
    const message = `ConfigMap ${configMap?.metadata.name} cannot be used, as ${problem}. Delete it, and the job copies its runtime again`;
    return { events: [waiting('InvalidRuntimeSnapshot', message)] };
  };
  if ('problem' in snapshot) return unusable(snapshot.problem);
  const { runtime, errors } = snapshot;
  if (runtime.kind !== kind.kind || runtime.metadata?.name !== name)
    return unusable(`it does not hold ${kind.kind} ${name}`);
  if (errors.length > 0) return unusable(`its runtime is invalid: ${summarizeErrors(errors)}`);
  return {
    checked: snapshot,
    isSnapshot: true,
    events: changeWarnings(`${kind.kind} ${name}`, snapshot, live),
  };
}

function changeWarnings(
  title: string,
  snapshot: CheckedRuntime,
  live: CheckedRuntime | undefined,
): EventSpec[] {
  if (live && isDeepStrictEqual(live.runtime.spec, snapshot.runtime.spec)) return [];
  const message = live
    ? `${title} has changed. This job keeps the version that it began with, but Kueue counts its quota by the new one.`
    : `${title} has been deleted. This job keeps its own copy, but Kueue and Kubeflow's SDK need the runtime to read the job.`;
  return [warning(live ? 'RuntimeChanged' : 'RuntimeDeleted', message)];
}
