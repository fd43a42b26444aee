import {
  applyDefaults,
  type Defaulted,
  type JobCondition,
  type JobConditionType,
  RECORD_ANNOTATION,
  trainingRecord,
  type TrainingRecord,
} from '@muster/crd-schema';
import type { Event } from '@muster/kubernetes-api/core/v1';
import { indexEvents } from '../events.ts';
import type { JobEvidence } from '../evidence.ts';
import { survey } from '../pods/survey.ts';
import type { TroubledPod } from '../pods/trouble.ts';
import { livedWithout, wasStopped } from './excused.ts';

/** The evidence, and what several rules derive from it. */
export interface Facts extends JobEvidence, Pick<Defaulted, 'runPolicy' | 'groups'> {
  readonly now: number;
  /** Such as `-n team pytorchjob/mnist`, for the commands in advice. */
  readonly target: string;
  readonly record: TrainingRecord;
  readonly damage: string | undefined;
  readonly troubles: readonly TroubledPod[];
  /** Failed pods that the job goes on without. They are not among `troubles`. */
  readonly spared: readonly TroubledPod[];
  /** The job's own, newest first. */
  readonly warnings: readonly Event[];
  readonly wanted: number;
  readonly running: number;
  /** Replicas with no pod that have not succeeded either. The job's status stands in for pods that cannot be seen. */
  readonly missing: number;
  condition(type: JobConditionType): JobCondition | undefined;
}

const sum = (counts: readonly number[]): number => counts.reduce((a, b) => a + b, 0);

export function factsOf(evidence: JobEvidence, now: number): Facts {
  const { kind, job, pods } = evidence;
  const { name, namespace, uid, annotations } = job.metadata;
  const { runPolicy, groups } = applyDefaults(kind, job);
  const parsed = trainingRecord.parse(annotations?.[RECORD_ANNOTATION], uid);
  const record = parsed.kind === 'valid' ? parsed.record : trainingRecord.empty(uid);

  const counts = Object.values(job.status?.replicaStatuses ?? {});
  const inPhase = (phase: string) => pods?.filter(({ status }) => status?.phase === phase).length;
  const wanted = sum(groups.map(({ replicas }) => replicas));
  const running = inPhase('Running') ?? sum(counts.map(({ active = 0 }) => active));
  const reported = sum(counts.map(({ succeeded = 0 }) => succeeded));
  const recorded = sum([...record.succeeded.values()].map(({ size }) => size));
  const present = pods
    ? pods.length + Math.max(0, recorded - (inPhase('Succeeded') ?? 0))
    : running + reported;
  const troubles = survey(evidence, now).filter((trouble) => !wasStopped(record, trouble));
  const hasFailed = job.status?.conditions?.some(
    ({ type, status }) => type === 'Failed' && status === 'True',
  );
  const spared = new Set(hasFailed ? [] : livedWithout(evidence, groups, troubles));
  return {
    ...evidence,
    now,
    target: `-n ${namespace} ${kind.singular}/${name}`,
    runPolicy,
    groups,
    record,
    damage: parsed.kind === 'damaged' ? parsed.problem : undefined,
    troubles: troubles.filter((trouble) => !spared.has(trouble)),
    spared: [...spared],
    warnings: indexEvents(evidence.events).get(uid) ?? [],
    wanted,
    running,
    missing: Math.max(0, wanted - present),
    condition: (type) => job.status?.conditions?.find((each) => each.type === type && each.status === 'True'),
  };
}
