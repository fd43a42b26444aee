// What the rules for an MPIJob v2beta1 need to know of its launcher.

import type { RecordedError } from '@muster/crd-schema';
import { replicaTypeOf } from '@muster/labels';
import type { SshFailure } from '@muster/log-errors';
import { sshFailureOf } from '../advice/ssh.ts';
import { type Facts, lastIncident } from '../job/facts.ts';
import { repeatingIncident } from '../job/repeated-failure.ts';
import { isCrash, type ProblemPod } from '../pods/problem.ts';
import { hasLauncherJob } from './launcher-pods.ts';

/** A script may have reached the worker at its next try and said nothing, so only a long silence counts. */
const GIVEN_UP_AFTER_MS = 120_000;

export interface LauncherSshError extends SshFailure {
  readonly error: RecordedError;
  readonly at: number;
}

export const isOfLauncher = ({ pod }: ProblemPod): boolean => replicaTypeOf(pod) === 'launcher';

/** The SSH failure behind this error, if the launcher printed it. */
export function sshFailureOfLauncher(
  { kind, job }: Facts,
  error: RecordedError | undefined,
): SshFailure | undefined {
  const { name } = job.metadata;
  const isOfWorker = error?.pod.startsWith(`${name}-worker-`);
  return hasLauncherJob(kind) && !isOfWorker ? sshFailureOf(name, error?.text) : undefined;
}

/** The SSH failure that the launcher has now: with which it exited, keeps exiting, or hangs. */
export function launcherSshError(facts: Facts): LauncherSshError | undefined {
  const crash = facts.problems.find((each) => isOfLauncher(each) && isCrash(each));
  const last = lastIncident(facts);
  // Between two pods the launcher has no problem of its own, and the record has that of the pod before.
  const isBetweenPods = !last?.recoveredAt && facts.launchers.at(-1)?.status?.phase === 'Pending';
  const incident = repeatingIncident(facts) ?? (isBetweenPods ? last : undefined);
  const [error, at] = crash?.error
    ? [crash.error, crash.at]
    : incident
      ? [incident.error, incident.at]
      : lastWords(facts);
  const failure = sshFailureOfLauncher(facts, error);
  return error && failure && { ...failure, error, at: Date.parse(at ?? '') || facts.now };
}

/** Some versions of mpirun wait for ever for a worker that ssh did not reach. An elastic job goes on without one that it lost. */
function lastWords({ logTails, now, job }: Facts): [RecordedError?, string?] {
  const [tail] = logTails?.read ?? [];
  const line = tail?.lines.findLast(({ text }) => text !== '');
  if (!tail || !line || now - Date.parse(line.at) < GIVEN_UP_AFTER_MS) return [];
  if (sshFailureOf(job.metadata.name, line.text)?.reason === 'ConnectionClosed') return [];
  return [{ kind: 'LastLines', text: line.text, pod: tail.pod }, line.at];
}

/**
 * A Job fails when its failed pods, or the restarts of the containers in its current pod, reach its limit. It does not add
 * the two. Its limit is what earlier Jobs have left.
 */
export function retriesUsed({ launchers, record, runPolicy: { backoffLimit = Infinity } }: Facts): string {
  const statuses = launchers.at(-1)?.status?.containerStatuses ?? [];
  const restarts = statuses.reduce((sum, { restartCount }) => sum + restartCount, 0);
  const failed = launchers.filter(({ status }) => status?.phase === 'Failed').length;
  const used = Math.max(0, record.replacements - failed) + Math.max(failed, restarts);
  return `It has used ${Math.min(used, backoffLimit)} of its ${backoffLimit} retries (runPolicy.backoffLimit).`;
}
