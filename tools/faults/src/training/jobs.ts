import {
  JAXJob,
  type JobCondition,
  MPIJob,
  MXJob,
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
import { defineResource, type KubeObject, type Resource, type Stored } from '@muster/kube-client';

export const JOB = 'job';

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
  jobKind(MPIJob, 'Launcher'),
] as const;

/** The operator serves this kind too, and no workload uses it. */
export const UNUSED_KIND = jobKind(MXJob, 'Worker');

export function groupsOf({ kind }: JobKind, { spec }: Job): [string, ReplicaSpec][] {
  return Object.entries((spec as Record<string, Record<string, ReplicaSpec>>)[kind.replicaField] ?? {});
}

export const podName = (type: string, index: number): string =>
  type === 'Launcher' ? `${JOB}-launcher` : `${JOB}-${type.toLowerCase()}-${index}`;

/** The names of the pods that the spec asks for, of one type or of all. */
export function replicaNames(jobKind: JobKind, job: Job, only?: string): string[] {
  return groupsOf(jobKind, job)
    .filter(([type]) => type === (only ?? type))
    .flatMap(([type, { replicas = 1 }]) =>
      Array.from({ length: replicas }, (_, index) => podName(type, index)),
    );
}

/** The job has succeeded once these have. An MPIJob's workers are not meant to exit. */
export function namesThatMustSucceed(jobKind: JobKind, job: Job): string[] {
  const needsAll = annotationOf(job, 'success-policy') === 'all-replicas' && jobKind.lead !== 'Launcher';
  return replicaNames(jobKind, job, needsAll ? undefined : jobKind.lead);
}

export function namesIn(indexes: TrainingRecord['succeeded']): string[] {
  return [...indexes].flatMap(([type, set]) => [...set].map((index) => podName(type, index)));
}

/** The replicas that neither a suspension nor scaling is removing. */
export function stayingNames(jobKind: JobKind, job: Job): string[] {
  const removing = namesIn(recordOf(job).removing);
  return conditionOf(job, 'Suspended')
    ? []
    : replicaNames(jobKind, job).filter((name) => !removing.includes(name));
}

/** Stored objects never change, and parsing is a large part of what the checks cost. */
const records = new WeakMap<Stored<KubeObject>, TrainingRecord>();

export function recordOf(job: Stored<KubeObject>): TrainingRecord {
  const record = records.get(job) ?? parseRecord(job);
  records.set(job, record);
  return record;
}

function parseRecord({ metadata: { uid, annotations } }: Stored<KubeObject>): TrainingRecord {
  const parsed = trainingRecord.parse(annotations?.[RECORD_ANNOTATION], uid);
  if (parsed.kind === 'damaged')
    throw new Error(`the operator wrote a record that does not parse: ${parsed.problem}`);
  return parsed.kind === 'valid' ? parsed.record : trainingRecord.empty(uid);
}

export const isRestartingInPlace = ({ restarting, history }: TrainingRecord): boolean =>
  restarting === true && history?.at(-1)?.keepsPods === true;

export function conditionOf({ status }: Job, ...types: string[]): JobCondition | undefined {
  return status?.conditions?.find(({ type, status }) => types.includes(type) && status === 'True');
}

export const finalCondition = (job: Job): JobCondition | undefined => conditionOf(job, 'Succeeded', 'Failed');

/** `name` is the part after `muster/`. */
export const annotationOf = ({ metadata }: Job, name: string): string | undefined =>
  metadata.annotations?.[`muster/${name}`];

export const asksForInPlace = (job: Job): boolean => annotationOf(job, 'restart-strategy') === 'in-place';

export const restartsAsWhole = (job: Job): boolean =>
  annotationOf(job, 'restart-scope') === 'job' || asksForInPlace(job);

/** All of a job's replica types have the same one, and every job has workers. */
export function restartPolicyOf({ spec = {} }: Job): string | undefined {
  const groups = Object.entries(spec).find(([field]) => field.endsWith('ReplicaSpecs'))?.[1];
  return (groups as Record<string, ReplicaSpec> | undefined)?.Worker?.restartPolicy;
}

/** What a stall leads to, if the job has a stall timeout. */
export const stallActionOf = (job: Job): string | undefined =>
  annotationOf(job, 'stall-timeout') && (annotationOf(job, 'stall-action') ?? 'fail');
