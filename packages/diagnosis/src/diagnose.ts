import { type Incident, RECORD_ANNOTATION, RemoteShuffleService, shuffleRecord } from '@muster/crd-schema';
import type { Evidence, JobEvidence, ShuffleEvidence, Unseen } from './evidence.ts';
import { CAUSES, type Finding, firstFinding, type Outlook, type Rule } from './finding.ts';
import { invalid, nameTaken, refused, unattended } from './job/creation.ts';
import { deleting, failed, succeeded } from './job/ended.ts';
import { type Facts, factsOf } from './job/facts.ts';
import { managedElsewhere, queued, suspended, waitingForGang } from './job/held.ts';
import { explainIncident, lastIncident } from './job/incidents.ts';
import { betweenAttempts, heldBySidecar, onLostNode, podTrouble, progress } from './job/running.ts';
import { explainService } from './shuffle/rules.ts';
import { lines } from './words.ts';

export interface Diagnosis extends Finding {
  readonly kind: string;
  readonly namespace: string | undefined;
  readonly name: string;
  readonly outlook: Outlook;
  /** The latest in a job's record, whether or not it is the cause. */
  readonly lastIncident?: Incident;
  readonly unseen: readonly Unseen[];
}

/** The first that applies is the cause. */
const JOB_RULES: readonly Rule<Facts>[] = [
  deleting,
  succeeded,
  failed,
  managedElsewhere,
  queued,
  suspended,
  unattended,
  onLostNode,
  betweenAttempts,
  nameTaken,
  refused,
  invalid,
  waitingForGang,
  heldBySidecar,
  podTrouble,
];

/** Pure. `now` is in milliseconds since the epoch. */
export function diagnose(evidence: Evidence, now: number): Diagnosis {
  return 'job' in evidence ? diagnoseJob(evidence, now) : diagnoseService(evidence, now);
}

function diagnoseJob(evidence: JobEvidence, now: number): Diagnosis {
  const facts = factsOf(evidence, now);
  const finding = firstFinding(JOB_RULES, facts) ?? progress(facts);
  const incident = lastIncident(facts);
  const past = incident && explainIncident(incident, facts);
  const isTold = past && [finding.summary, ...finding.evidence].some((line) => line.includes(past.summary));
  const { name, namespace } = evidence.job.metadata;
  return {
    kind: evidence.kind.kind,
    namespace,
    name,
    outlook: facts.condition('Failed') ? 'failed' : CAUSES[finding.cause],
    ...finding,
    evidence: [
      ...finding.evidence,
      ...(past && !isTold ? [past.summary, ...past.evidence] : []),
      ...damaged(facts.damage),
    ],
    ...(incident && { lastIncident: incident }),
    unseen: evidence.unseen ?? [],
  };
}

function diagnoseService(evidence: ShuffleEvidence, now: number): Diagnosis {
  const { name, namespace, uid, annotations } = evidence.service.metadata;
  const finding = explainService(evidence, now);
  const record = shuffleRecord.parse(annotations?.[RECORD_ANNOTATION], uid);
  return {
    kind: RemoteShuffleService.kind,
    namespace,
    name,
    outlook: CAUSES[finding.cause],
    ...finding,
    evidence: [...finding.evidence, ...damaged(record.kind === 'damaged' ? record.problem : undefined)],
    unseen: evidence.unseen ?? [],
  };
}

function damaged(problem: string | undefined): string[] {
  return lines(problem && `Its ${RECORD_ANNOTATION} annotation is damaged and was left out (${problem}).`);
}
