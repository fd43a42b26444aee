import { type FailureRule, readTrainingAnnotations, TrainingAnnotation } from '@muster/crd-schema';
import type { Finding, SourceJob } from './source-job.ts';

const PATH = `metadata.annotations[${TrainingAnnotation.failureRules}]`;

/**
 * The value of `muster/failure-rules` for a job whose pods are all of one type, which is unset if there is no rule.
 * `lastRule` decides where none of the job's own matches.
 */
export function convertFailureRules(
  job: SourceJob,
  lastRule?: FailureRule,
): { text?: string; findings: Finding[] } {
  const { annotations } = job.metadata;
  const { failureRules } = readTrainingAnnotations(annotations).policy;
  const names = ({ replicaTypes }: FailureRule, type: string) =>
    replicaTypes?.includes(type.toLowerCase()) ?? true;
  const findings = failureRules.flatMap((rule, position): Finding[] => {
    const [left] = job.groups.filter(({ type }) => !names(rule, type));
    if (!left) return [];
    const outcome = names(rule, job.chosen.type) ? 'now holds for every pod' : 'is left out';
    const message = `rule ${position + 1} ${outcome}: it did not hold for the ${left.type}, and all pods are now of one type; to tell them apart, have the program exit with different codes`;
    return [{ path: PATH, message }];
  });
  if (!lastRule && failureRules.every(({ replicaTypes }) => !replicaTypes))
    return { text: annotations?.[TrainingAnnotation.failureRules], findings };

  const rules = failureRules.filter((rule) => names(rule, job.chosen.type));
  const all = lastRule ? [...rules, lastRule] : rules;
  const written = all.map(({ action, exitCodes, reasons }) => ({
    action,
    exitCodes: exitCodes?.map(([from, to]) => (from === to ? from : `${from}-${to}`)),
    reasons,
  }));
  return { text: all.length > 0 ? JSON.stringify(written) : undefined, findings };
}
