import type { EventSpec } from '@muster/controller-runtime';
import {
  type FieldError,
  readJobDefaults,
  type RuntimeObject,
  type TrainJobObject,
} from '@muster/crd-schema';
import {
  describeJob,
  inPlaceWarnings,
  type Settings,
  sizeErrors,
} from '@muster/training-job-controller/engine';
import { baseEngine } from './engine.ts';
import { resolveTrainJob } from './resolve/resolve.ts';
import { engineSpecOf } from './view/spec.ts';

export interface TrainJobCheck {
  /** Why the job is too large to run. */
  readonly errors: FieldError[];
  /** What it would be told about restarting in place. */
  readonly warnings: EventSpec[];
}

/** The checks that need the pods' final templates. The job and its runtime must have passed validation. */
export function checkTrainJob(
  job: TrainJobObject,
  runtime: RuntimeObject,
  settings: Partial<Settings> = {},
): TrainJobCheck {
  const engine = baseEngine(settings);
  const { name = '', namespace, annotations = {} } = job.metadata ?? {};
  const defaults = {
    installation: settings.jobDefaults,
    runtime: readJobDefaults(runtime.metadata?.annotations).values,
  };
  const spec = engineSpecOf({ ...job, annotations }, resolveTrainJob(job, runtime), defaults);
  const metadata = { name, namespace, uid: '', resourceVersion: '' };
  const described = describeJob(engine, { metadata, spec, annotations }, defaults);
  const { framework } = engine;
  return {
    errors: sizeErrors(framework, described),
    warnings: inPlaceWarnings({ framework, job: described }),
  };
}
