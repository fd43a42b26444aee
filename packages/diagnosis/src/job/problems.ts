import { replicaTypeOf } from '@muster/labels';
import type { Finding } from '../finding.ts';
import { explainProblems } from '../pods/find-problems.ts';
import { isCrash, type ProblemPod } from '../pods/problem.ts';
import { subjectOf } from './advice-subject.ts';
import { type Facts, lastIncident } from './facts.ts';

/** Explains the problems of a job's pods, with advice that fits the job's settings. */
export function explainJobProblems(facts: Facts, problems: readonly ProblemPod[]): Finding | undefined {
  const [first] = problems;
  if (!first) return undefined;
  const incident = lastIncident(facts);
  const subject = {
    ...subjectOf(facts, replicaTypeOf(first.pod)),
    editedFields: facts.outdated.get(first.pod.metadata.name),
  };
  // The diagnosis goes on to quote the record, which says who was first.
  return explainProblems(problems, { subject, namesFirst: !(incident?.first && isCrash(first)) });
}
