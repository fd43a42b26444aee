// The rule for an MPIJob v2beta1 that has not ended. Its launcher fails whenever a worker is not there, so the
// launcher's error is the cause only if the workers are well.

import { controllerOf, hasEnded } from '@muster/labels';
import { describeError, isHostMissing } from '@muster/log-errors';
import { adviceFor } from '../advice/advice.ts';
import { WAIT_FOR_WORKERS } from '../advice/ssh.ts';
import type { Finding } from '../finding.ts';
import { subjectOf } from '../job/advice-subject.ts';
import type { Facts } from '../job/facts.ts';
import { mainState } from '../job/main-container.ts';
import { explainJobProblems } from '../job/problems.ts';
import { progress } from '../job/running.ts';
import { isCrash } from '../pods/problem.ts';
import { lines, quoted, sentence, span } from '../text.ts';
import { hasLauncherJob, launcherJobName } from './launcher-pods.ts';
import { isOfLauncher, type LauncherSshError, launcherSshError, retriesUsed } from './launcher.ts';
import { whyLauncherWaits } from './spec.ts';
import { allReadySince, awaitedWorkers, unreadyWorkers, workerProblem } from './workers.ts';

/** The cluster's DNS may remember for this long that a name did not exist. */
const DNS_CACHE_MS = 30_000;
/** The Job controller's delay before it replaces a failed pod. It doubles with each failure. */
const JOB_BACKOFF_MS = { first: 10_000, most: 600_000 };

export function launcherAndWorkers(facts: Facts): Finding | undefined {
  if (!hasLauncherJob(facts.kind) || !facts.pods) return undefined;
  const ssh = launcherSshError(facts);
  return (
    workerProblem(facts, ssh) ?? awaitedWorkers(facts) ?? sshProblem(facts, ssh) ?? failedLauncher(facts)
  );
}

function sshProblem(facts: Facts, ssh: LauncherSshError | undefined): Finding | undefined {
  if (!ssh) return undefined;
  const { error } = ssh;
  const launcher = facts.launchers.at(-1);
  const printed = `${error.pod} printed: ${quoted(describeError(error))}`;
  const wait = lines(!whyLauncherWaits(facts) && WAIT_FOR_WORKERS);
  const unready = isHostMissing(ssh) && unreadyWorkers(facts);
  if (unready)
    return {
      cause: 'WaitingForWorkers',
      summary: `Its launcher cannot reach the workers yet, with ${unready.count}.`,
      evidence: [...unready.evidence, printed, retriesUsed(facts)],
      next: [...wait, ...unready.next],
      error,
    };

  const hangs = error.kind === 'LastLines' && facts.logTails?.read[0]?.pod === error.pod;
  const wasEarly = isHostMissing(ssh) && ssh.at < allReadySince(facts) + DNS_CACHE_MS;
  if (wasEarly && hangs)
    return {
      cause: 'SshFailure',
      summary:
        'Its launcher seems to hang: it tried a worker that was not up yet, and has written nothing since.',
      evidence: [printed],
      next: [`If it hangs, start it again: kubectl muster restart ${facts.kubectlArgs}`, ...wait],
      error,
    };
  if (wasEarly) {
    if (launcher && mainState(facts, launcher)?.running) return progress(facts);
    return {
      cause: 'BackingOff',
      summary:
        'Its launcher failed while a worker was not up. They are all ready now, and it is tried again.',
      evidence: [printed, retriesUsed(facts)],
      next: wait,
      error,
    };
  }
  return lastingSshFailure(facts, ssh, hangs);
}

function lastingSshFailure(facts: Facts, { error }: LauncherSshError, hangs: boolean): Finding {
  const crash = facts.problems.find(isOfLauncher);
  const pod = facts.launchers.find(({ metadata }) => metadata.name === error.pod);
  return {
    cause: 'SshFailure',
    summary: sentence(`Its launcher cannot start the ranks over SSH: ${quoted(describeError(error))}`),
    evidence: [hangs ? `${error.pod} has written nothing since, and has not exited.` : retriesUsed(facts)],
    next: adviceFor('SshFailure', {
      ...subjectOf(facts, 'launcher'),
      pod: pod?.metadata.name,
      hasRestarted: crash?.hasRestarted ?? (!hangs && pod?.status?.phase === 'Running'),
      editedFields: [...new Set([...facts.outdated.values()].flat())],
      error,
    }),
    error,
  };
}

/** A launcher that has failed is retried: its container by the kubelet, and its pod by the Job controller. */
function failedLauncher(facts: Facts): Finding | undefined {
  const { problems, launchers, job, now } = facts;
  const [problem] = problems;
  const finding = problem && isOfLauncher(problem) && explainJobProblems(facts, problems);
  if (!finding) return undefined;
  if (!hasEnded(problem.pod))
    return isCrash(problem) ? { ...finding, evidence: [...finding.evidence, retriesUsed(facts)] } : undefined;

  const failures = launchers.filter(
    (pod) => controllerOf(pod)?.uid === controllerOf(problem.pod)?.uid,
  ).length;
  const delay = Math.min(JOB_BACKOFF_MS.first * 2 ** (failures - 1), JOB_BACKOFF_MS.most);
  const left = Date.parse(problem.at ?? '') + delay - now;
  const when = left > 0 ? `in about ${span(left)}` : 'after a delay';
  return {
    ...finding,
    cause: 'BackingOff',
    summary: `Its launcher failed, and Job ${launcherJobName(job.metadata.name)} replaces it ${when}. ${finding.summary}`,
    evidence: [...finding.evidence, retriesUsed(facts)],
  };
}
