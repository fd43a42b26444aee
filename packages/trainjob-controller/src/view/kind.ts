import {
  defineTrainingKind,
  type JobSpec,
  type ReplicaSpecs,
  replicaSpecs,
  runPolicy,
  TrainJob,
  type TrainingKind,
} from '@muster/crd-schema';
import * as z from 'zod';
import type { ResolvedJob } from '../resolve/resolved-job.ts';

/** A TrainJob's spec as the engine reads it. It is never stored. */
export interface EngineSpec extends JobSpec {
  /** By the name of the replicated job. */
  readonly replicaSpecs: ReplicaSpecs;
  readonly resolved: ResolvedJob;
}

/** The kind of the objects that `asTrainingJob` gives. For the CRD and for validation, use `TrainJob`. */
export const trainJobKind: TrainingKind<EngineSpec> = {
  ...defineTrainingKind({
    apiVersion: TrainJob.apiVersion,
    kind: TrainJob.kind,
    description: TrainJob.description,
    framework: 'trainjob',
    spec: z.object({ replicaSpecs: replicaSpecs('The pods.'), resolved: z.custom<ResolvedJob>(), runPolicy }),
    replicaField: 'replicaSpecs',
    replicaTypes: [],
    anyReplicaType: true,
    mainContainer: 'node',
    // The job has one Service, which has no ports, and not one for each replica.
    hasServices: false,
    port: { name: '', number: 0 },
    defaultRestartPolicy: 'OnFailure',
  }),
  takesRunPolicyAnnotations: true,
};
