import { type Incident, RECORD_ANNOTATION, RemoteShuffleService, shuffleRecord } from '@muster/crd-schema';
import type { Evidence, ShuffleEvidence, Unreadable } from './evidence.ts';
import { CAUSES, type Finding, firstFinding, type Outlook, type Rule } from './finding.ts';
import { invalid, launcherRefused, nameTaken, notReconciled, refused } from './job/creation.ts';
import { deleting, failed, succeeded } from './job/ended.ts';
import { type Facts, factsOf, lastIncident } from './job/facts.ts';
import { managedElsewhere, queued, suspended, waitingForGang } from './job/not-admitted.ts';
import { ignoredAnnotations } from './job/ignored-annotations.ts';
import { atBarrier, inPlaceNotes, notReleased } from './job/in-place.ts';
import { explainIncident } from './job/incidents.ts';
import { betweenAttempts, heldBySidecar, onLostNode, podProblem, progress } from './job/running.ts';
import { keepsFailing } from './job/keeps-failing.ts';
import { repeatedFailure } from './job/repeated-failure.ts';
import { reportedStall } from './job/stalls.ts';
import { otherWait, repeating, stuckTerminating, unmentionedWaits, writeRefused } from './job/waits.ts';
import { type LastOutput, lastOutputOf } from './logs/last-output.ts';
import { launcherAndWorkers } from './mpi/active.ts';
import { sshFailureOfLauncher } from './mpi/launcher.ts';
import { isCrash } from './pods/problem.ts';
import { recordNotes } from './record-notes.ts';
import { explainShuffleService } from './shuffle/rules.ts';
import { loneRestartAdvice } from './trainjob/lone-restart.ts';
import {
  jobSetsUnreadable,
  missingRuntime,
  nothingKnown,
  runByTrainer,
  unusableSnapshot,
  waitingForStep,
  waitingSteps,
} from './trainjob/rules.ts';

export interface Diagnosis extends Finding {
  readonly kind: string;
  readonly namespace: string | undefined;
  readonly name: string;
  readonly outlook: Outlook;
  /** The latest incident in a job's record, whether or not it is the cause. */
  readonly lastIncident?: Incident;
  /** The last line of each running replica of a job, or of a sample of them. */
  readonly lastOutput?: LastOutput;
  /** What could not be read. The name is also a key of `kubectl muster why -o json`. */
  readonly unseen: readonly Unreadable[];
}

/** The rules are tried in order, and the first that applies gives the cause. */
const JOB_RULES: readonly Rule<Facts>[] = [
  deleting,
  succeeded,
  failed,
  managedElsewhere,
  runByTrainer,
  jobSetsUnreadable,
  unusableSnapshot,
  missingRuntime,
  writeRefused,
  queued,
  suspended,
  notReconciled,
  onLostNode,
  stuckTerminating,
  repeating,
  atBarrier,
  betweenAttempts,
  nameTaken,
  refused,
  launcherRefused,
  invalid,
  waitingForGang,
  heldBySidecar,
  launcherAndWorkers,
  podProblem,
  notReleased,
  reportedStall,
  waitingForStep,
  otherWait,
  nothingKnown,
];

/** Decides the cause from the evidence alone, with no request. `now` is in milliseconds since the epoch. */
export function diagnose(evidence: Evidence, now: number): Diagnosis {
  return 'job' in evidence ? diagnoseJob(factsOf(evidence, now)) : diagnoseShuffleService(evidence, now);
}

export function diagnoseJob(facts: Facts): Diagnosis {
  const present = firstFinding(JOB_RULES, facts) ?? progress(facts);
  // A launcher repeats the same SSH error while its workers start, and `launcherAndWorkers` knows whether that will pass.
  const isOfSsh = sshFailureOfLauncher(facts, lastIncident(facts)?.error) !== undefined;
  const repeated = isOfSsh ? undefined : (repeatedFailure(facts, present) ?? keepsFailing(facts, present));
  const finding = repeated ?? present;
  const incident = lastIncident(facts);
  const lastOutput = lastOutputOf(facts);
  const notes = recordNotes(facts.parsedRecord);
  const { name, namespace } = facts.job.metadata;
  return {
    kind: facts.kind.kind,
    namespace,
    name,
    outlook: facts.condition('Failed') ? 'failed' : CAUSES[finding.cause],
    ...finding,
    evidence: [
      ...finding.evidence,
      ...unmentionedWaits(facts, finding),
      ...waitingSteps(facts, finding),
      ...(repeated || finding.cause === 'RepeatedFailure' ? [] : unmentionedIncident(facts, finding)),
      ...ignoredAnnotations(facts),
      ...inPlaceNotes(facts),
      ...notes.evidence,
    ],
    next: [
      ...notes.next,
      ...unappliedEdit(facts, finding),
      ...finding.next,
      ...loneRestartAdvice(facts, finding),
    ],
    ...(incident && { lastIncident: incident }),
    ...(lastOutput && { lastOutput }),
    unseen: facts.unseen ?? [],
  };
}

function unappliedEdit({ outdated, condition, kubectlArgs }: Facts, { next }: Finding): string[] {
  const fields = [...new Set([...outdated.values()].flat())];
  if (
    fields.length === 0 ||
    condition('Failed') ||
    condition('Succeeded') ||
    next.some((line) => line.startsWith('The template was edited'))
  )
    return [];
  return [
    `The template was edited after some pods were created (${fields.join(', ')}). To apply that: kubectl muster restart ${kubectlArgs}`,
  ];
}

/** The last incident, for a finding that does not tell of it. */
function unmentionedIncident(facts: Facts, finding: Finding): string[] {
  const incident = lastIncident(facts);
  if (!incident) return [];
  const { summary, evidence } = explainIncident(incident, facts);
  if ([finding.summary, ...finding.evidence].some((line) => line.includes(summary))) return [];
  // The first pod of an incident that is over must not be taken for the first of the present crashes.
  if (isCrash(finding) && incident.recoveredAt) return [summary];
  return [summary, ...evidence.filter((line) => !finding.evidence.includes(line))];
}

function diagnoseShuffleService(evidence: ShuffleEvidence, now: number): Diagnosis {
  const { name, namespace, uid, annotations } = evidence.service.metadata;
  const finding = explainShuffleService(evidence, now);
  const notes = recordNotes(shuffleRecord.parse(annotations?.[RECORD_ANNOTATION], uid));
  return {
    kind: RemoteShuffleService.kind,
    namespace,
    name,
    outlook: CAUSES[finding.cause],
    ...finding,
    evidence: [...finding.evidence, ...notes.evidence],
    next: [...notes.next, ...finding.next],
    unseen: evidence.unseen ?? [],
  };
}
