// What to add to the explanation of an MPIJob v2beta1 that has used up its retries.

import { RunPolicyDefault } from '@muster/crd-schema';
import { isHostMissing, isOwnError } from '@muster/log-errors';
import { WAIT_FOR_WORKERS } from '../advice/ssh.ts';
import type { Finding } from '../finding.ts';
import { defaultInUse } from '../job/defaults.ts';
import { type Facts, lastIncident } from '../job/facts.ts';
import { explainIncident } from '../job/incidents.ts';
import { explainJobProblems } from '../job/problems.ts';
import { lines } from '../text.ts';
import { hasLauncherJob } from './launcher-pods.ts';
import { isOfLauncher, sshFailureOfLauncher } from './launcher.ts';
import { whyLauncherWaits } from './spec.ts';

/** `root` explains the last failure. If that was the launcher's, for want of a worker, the worker's trouble replaces it. */
export function withWorkerAsCause(facts: Facts, root: Finding | undefined): Finding | undefined {
  const { kind, problems, history, job } = facts;
  const last = lastIncident(facts);
  if (!root || !hasLauncherJob(kind) || last?.first?.type === 'Worker' || isOwnError(root.error)) return root;
  const endedAt = Date.parse(job.status?.completionTime ?? '');
  const ofWorkers = problems.filter((each) => !isOfLauncher(each) && !(Date.parse(each.at ?? '') > endedAt));
  const lost = history.findLast(({ tolerated, recoveredAt }) => tolerated && !recoveredAt);
  const worker = explainJobProblems(facts, ofWorkers) ?? (lost && explainIncident(lost, facts));
  if (worker) return { ...worker, evidence: [...worker.evidence, root.summary] };

  const ssh = sshFailureOfLauncher(facts, root.error);
  const mayHaveBeenEarly = ssh && isHostMissing(ssh) && !whyLauncherWaits(facts);
  return mayHaveBeenEarly ? { ...root, next: [...root.next, WAIT_FOR_WORKERS] } : root;
}

/** Other kinds retry without limit unless they set one, so a user may not expect this limit. */
export function builtInLimitNote(facts: Facts): string[] {
  const { kind, job } = facts;
  const isSet =
    job.spec?.runPolicy?.backoffLimit !== undefined || defaultInUse(facts, RunPolicyDefault.backoffLimit);
  return lines(
    !isSet &&
      kind.defaultBackoffLimit !== undefined &&
      `It sets no runPolicy.backoffLimit, and the default is ${kind.defaultBackoffLimit}.`,
  );
}
