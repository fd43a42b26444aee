import {
  JAXJob,
  type JobCondition,
  PyTorchJob,
  RECORD_ANNOTATION,
  type ReplicaSpec,
  TFJob,
  type TrainingJob,
  type TrainingKind,
  trainingRecord,
  type TrainingRecord,
  XGBoostJob,
} from '@muster/crd-schema';
import { defineResource, type Resource, type Stored } from '@muster/kube-client';
import { NODE } from '../env/env.ts';
import type { Random } from '../env/random.ts';

export const JOB = 'job';
export const RESTART_REQUESTED = 'muster/restart-requested';

export type Job = Stored<TrainingJob>;

export interface JobKind {
  readonly kind: TrainingKind;
  readonly resource: Resource<TrainingJob>;
  /** The replica type that decides: the job has succeeded once all replicas of this type have. */
  readonly lead: string;
}

const jobKind = (kind: TrainingKind, lead: string): JobKind => ({
  kind,
  resource: defineResource(kind.apiVersion, kind.kind, kind.plural),
  lead,
});

export const JOB_KINDS = [
  jobKind(PyTorchJob, 'Master'),
  jobKind(JAXJob, 'Worker'),
  jobKind(TFJob, 'Chief'),
  jobKind(XGBoostJob, 'Master'),
] as const;

export function randomJob(random: Random, { kind, lead }: JobKind, namespace: string): TrainingJob {
  const restartPolicy = random.pick(['ExitCode', 'ExitCode', 'OnFailure', 'OnFailure', 'Never']);
  const replicas = (count: number): object => ({
    replicas: count,
    restartPolicy,
    template: { spec: { nodeName: NODE, containers: [{ name: kind.mainContainer, image: 'trainer' }] } },
  });
  return {
    apiVersion: kind.apiVersion,
    kind: kind.kind,
    metadata: {
      namespace,
      name: JOB,
      annotations: {
        ...(random.chance(0.5) && { 'muster/restart-scope': 'job' }),
        ...(random.chance(0.2) && { 'muster/services': 'per-job' }),
        ...(random.chance(0.1) && { 'muster/startup-deadline': '15s' }),
      },
    },
    spec: {
      [kind.replicaField]: { [lead]: replicas(1), Worker: replicas(random.between(1, 3)) },
      runPolicy: {
        cleanPodPolicy: random.pick(['None', 'Running', 'All']),
        ...(random.chance(0.3) && { backoffLimit: random.between(0, 3) }),
        ...(random.chance(0.2) && { ttlSecondsAfterFinished: random.between(0, 5) }),
        ...(random.chance(0.1) && { suspend: true }),
      },
    },
  } as TrainingJob;
}

export function groupsOf({ kind }: JobKind, { spec }: Job): [string, ReplicaSpec][] {
  return Object.entries((spec as Record<string, Record<string, ReplicaSpec>>)[kind.replicaField] ?? {});
}

export const podName = (type: string, index: number): string => `${JOB}-${type.toLowerCase()}-${index}`;

/** The names of the pods that the spec asks for, of one type or of all. */
export function replicaNames(jobKind: JobKind, job: Job, only?: string): string[] {
  return groupsOf(jobKind, job)
    .filter(([type]) => type === (only ?? type))
    .flatMap(([type, { replicas = 1 }]) =>
      Array.from({ length: replicas }, (_, index) => podName(type, index)),
    );
}

export function namesIn(indexes: TrainingRecord['succeeded']): string[] {
  return [...indexes].flatMap(([type, set]) => [...set].map((index) => podName(type, index)));
}

export function recordOf({ metadata: { uid, annotations } }: Job): TrainingRecord {
  const parsed = trainingRecord.parse(annotations?.[RECORD_ANNOTATION], uid);
  if (parsed.kind === 'damaged')
    throw new Error(`the operator wrote a record that does not parse: ${parsed.problem}`);
  return parsed.kind === 'valid' ? parsed.record : trainingRecord.empty(uid);
}

export function conditionOf({ status }: Job, ...types: string[]): JobCondition | undefined {
  return status?.conditions?.find(({ type, status }) => types.includes(type) && status === 'True');
}

export const finalCondition = (job: Job): JobCondition | undefined => conditionOf(job, 'Succeeded', 'Failed');

export const restartsAsWhole = ({ metadata }: Job): boolean =>
  metadata.annotations?.['muster/restart-scope'] === 'job';
