import { type AppliedDefault, RunPolicyDefault } from '@muster/crd-schema';
import type { Finding } from '../finding.ts';
import { quoted } from '../text.ts';
import type { Facts } from './facts.ts';
import { runtimeTitleOf } from '../trainjob/runtime.ts';

/** The default with this key, if it is what holds for the job. */
export function defaultInUse({ defaults }: Facts, key: string): AppliedDefault | undefined {
  return defaults.find((each) => each.key === key && !each.unusedBecause);
}

/** A limit that comes from a default is nowhere in the job's manifest, so the user is told where it is set. */
export function withDefaultExplained(finding: Finding, facts: Facts, key: string): Finding {
  const applied = defaultInUse(facts, key);
  if (!applied) return finding;
  const { job, trainJob } = facts;
  const source = {
    runtime: `an annotation on ${trainJob && runtimeTitleOf(trainJob.object)}`,
    namespace: `an annotation on namespace ${job.metadata.namespace}`,
    installation: "the operator's --job-default",
  }[applied.source];
  // A TrainJob has no runPolicy, and takes each default's key as an annotation.
  const field = !trainJob && Object.entries(RunPolicyDefault).find(([, each]) => each === key)?.[0];
  return {
    ...finding,
    evidence: [
      ...finding.evidence,
      `Its limit is the default ${key}: ${quoted(applied.value)}, which it had from ${source} when it started.`,
    ],
    next: [
      ...finding.next,
      `To override that default, ${field ? `set spec.runPolicy.${field} in the job` : `annotate the job with its own ${key}`}.`,
    ],
  };
}
