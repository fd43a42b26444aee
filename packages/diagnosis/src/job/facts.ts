import { waitsIn } from '@muster/controller-runtime';
import {
  applyDefaults,
  type AppliedDefault,
  type Defaulted,
  jobSettings,
  type Incident,
  type JobCondition,
  type JobConditionType,
  type ParsedRecord,
  RECORD_ANNOTATION,
  type TrainingPolicy,
  trainingRecord,
  type TrainingRecord,
} from '@muster/crd-schema';
import type { Stored } from '@muster/kube-client';
import type { Event, Pod } from '@muster/kubernetes-api/core/v1';
import { hasEnded, launchersInOrder, mpiJobOfLauncher, replicaTypeOf } from '@muster/labels';
import { indexEvents } from '../events.ts';
import type { JobEvidence } from '../evidence.ts';
import { findPodProblems } from '../pods/find-problems.ts';
import type { ProblemPod } from '../pods/problem.ts';
import { wrapperStateOf } from '../pods/wrapper.ts';
import { withErrors, withRootCauseFirst } from './errors.ts';
import { toleratedFailures, stoppedByOperator } from './expected-failures.ts';
import { findOutdatedPods } from './outdated-pods.ts';
import { type Steps, stepsOf } from '../trainjob/steps.ts';

/** The evidence, and what several rules derive from it. */
export interface Facts extends JobEvidence, Pick<Defaulted, 'runPolicy' | 'groups'> {
  readonly now: number;
  /** The arguments that name this job in a suggested command, such as `-n team pytorchjob/mnist`. */
  readonly kubectlArgs: string;
  /** Empty unless `parsedRecord` is valid. */
  readonly record: TrainingRecord;
  readonly parsedRecord: ParsedRecord<TrainingRecord>;
  /** The record's history, with the errors that the operator did not record. */
  readonly history: readonly Incident[];
  /** Like `runPolicy`, it is what the job sets itself, or else the default that it started with. */
  readonly policy: TrainingPolicy;
  readonly defaults: readonly AppliedDefault[];
  /** For each pod that runs an older template than the spec's, the fields that differ. */
  readonly outdated: ReadonlyMap<string, readonly string[]>;
  /** The pods of a launcher Job, oldest first. Only the last is among `pods`. */
  readonly launchers: readonly Stored<Pod>[];
  readonly problems: readonly ProblemPod[];
  /** Failed pods that the job goes on without. They are not among `problems`. */
  readonly tolerated: readonly ProblemPod[];
  /** The Warning events about the job itself, newest first. */
  readonly warnings: readonly Event[];
  /** What the operator says, in the status, that the job is waiting for. */
  readonly waits: readonly string[];
  readonly steps: Steps;
  /** The groups that should have pods now. That is all of them, but for a TrainJob's steps that wait or have finished. */
  readonly dueGroups: Defaulted['groups'];
  /** The replicas of `dueGroups`. */
  readonly wanted: number;
  readonly running: number;
  /** Of the pods that count as `running`, those whose wrapper runs no attempt, or has been told to stop it. */
  readonly betweenRuns: readonly Stored<Pod>[];
  /**
   * The number of replicas that have no pod and have not succeeded. If pods cannot be read, it comes from the job's
   * status.
   */
  readonly missing: number;
  condition(type: JobConditionType): JobCondition | undefined;
}

export const lastIncident = ({ history }: Facts): Incident | undefined => history.at(-1);

const sum = (counts: readonly number[]): number => counts.reduce((a, b) => a + b, 0);

function podsBetweenRuns(pods: readonly Stored<Pod>[] = []): Stored<Pod>[] {
  return pods.filter((pod) => pod.status?.phase === 'Running' && wrapperStateOf(pod)?.isBetweenRuns);
}

function countReplicas(
  evidence: JobEvidence,
  groups: Facts['groups'],
  record: TrainingRecord,
): Pick<Facts, 'steps' | 'dueGroups' | 'wanted' | 'running' | 'missing'> {
  const { job, pods } = evidence;
  const steps = stepsOf(evidence);
  const notDue = [...steps.finished, ...steps.waiting.map((step) => step.name)];
  const isDue = (type = ''): boolean => !notDue.includes(type);
  const dueGroups = groups.filter(({ type }) => isDue(type));
  const duePods = notDue.length > 0 ? pods?.filter((pod) => isDue(replicaTypeOf(pod))) : pods;
  const counts = Object.entries(job.status?.replicaStatuses ?? {}).flatMap(([type, each]) =>
    isDue(type) ? each : [],
  );
  const inPhase = (phase: string) => duePods?.filter(({ status }) => status?.phase === phase).length;
  const wanted = sum(dueGroups.map(({ replicas }) => replicas));
  const running = inPhase('Running') ?? sum(counts.map(({ active = 0 }) => active));
  const reported = sum(counts.map(({ succeeded = 0 }) => succeeded));
  const recorded = sum([...record.succeeded].map(([type, { size }]) => (isDue(type) ? size : 0)));
  const present = duePods
    ? duePods.length + Math.max(0, recorded - (inPhase('Succeeded') ?? 0))
    : running + reported;
  return { steps, dueGroups, wanted, running, missing: Math.max(0, wanted - present) };
}

export function factsOf(evidence: JobEvidence, now: number): Facts {
  const { kind, job } = evidence;
  const launchers = launchersInOrder(evidence.pods?.filter(mpiJobOfLauncher) ?? [], hasEnded);
  const replaced = launchers.slice(0, -1);
  const pods = replaced.length > 0 ? evidence.pods?.filter((pod) => !replaced.includes(pod)) : evidence.pods;
  const { name, namespace, uid, annotations } = job.metadata;
  const defaulted = applyDefaults(kind, job);
  const { groups } = defaulted;
  const parsed = trainingRecord.parse(annotations?.[RECORD_ANNOTATION], uid);
  const record = parsed.kind === 'valid' ? parsed.record : trainingRecord.empty(uid);

  const history = withErrors(record.history ?? [], evidence);
  const problems = withRootCauseFirst(
    findPodProblems({ ...evidence, pods }, now).filter((problem) => !stoppedByOperator(record, problem)),
    history.at(-1),
    evidence,
  );
  const hasFailed = job.status?.conditions?.some(
    ({ type, status }) => type === 'Failed' && status === 'True',
  );
  const tolerated = new Set(hasFailed ? [] : toleratedFailures(evidence, groups, problems));
  return {
    ...evidence,
    pods,
    launchers,
    now,
    kubectlArgs: `-n ${namespace} ${kind.singular}/${name}`,
    ...jobSettings(kind, { ...defaulted, annotations }, record.defaults),
    groups,
    record,
    parsedRecord: parsed,
    history,
    outdated: findOutdatedPods(evidence, groups),
    problems: problems.filter((problem) => !tolerated.has(problem)),
    tolerated: [...tolerated],
    warnings: indexEvents(evidence.events).get(uid) ?? [],
    waits: waitsIn(job.status?.conditions?.at(-1)?.message),
    ...countReplicas({ ...evidence, pods }, groups, record),
    betweenRuns: podsBetweenRuns(pods),
    condition: (type) => job.status?.conditions?.find((each) => each.type === type && each.status === 'True'),
  };
}
