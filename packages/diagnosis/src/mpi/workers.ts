// The workers of an MPIJob v2beta1, and what their state means for its launcher.

import type { Stored } from '@muster/kube-client';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import { replicaTypeOf } from '@muster/labels';
import { isOwnError } from '@muster/log-errors';
import { indexEvents } from '../events.ts';
import type { Finding } from '../finding.ts';
import type { Facts } from '../job/facts.ts';
import { mainState } from '../job/main-container.ts';
import { explainJobProblems } from '../job/problems.ts';
import { groupedLines } from '../pods/find-problems.ts';
import { conditionOf, isCrash, type ProblemPod } from '../pods/problem.ts';
import { counted, lines, quoted, sentence } from '../text.ts';
import { isOfLauncher, type LauncherSshError, retriesUsed } from './launcher.ts';
import { whyLauncherWaits } from './spec.ts';

const workersOf = ({ pods = [] }: Facts): Stored<Pod>[] =>
  pods.filter((pod) => replicaTypeOf(pod) === 'worker');

export function workerProblem(facts: Facts, ssh: LauncherSshError | undefined): Finding | undefined {
  const { problems } = facts;
  const ofLauncher = problems.filter(isOfLauncher);
  const ofWorkers = problems.filter((each) => !isOfLauncher(each));
  const [first] = problems;
  const isOwn = first && isOfLauncher(first) && (!isCrash(first) || (!ssh && isOwnError(first.error)));
  if (isOwn) return undefined;
  const finding = ofWorkers.length > 0 && explainJobProblems(facts, [...ofWorkers, ...ofLauncher]);
  return finding ? withEffectOnLauncher(facts, finding) : exitedWorkers(facts);
}

function withEffectOnLauncher(facts: Facts, finding: Finding): Finding {
  const { problems, launchers, kubectlArgs } = facts;
  const launcher = launchers.at(-1);
  const ofLauncher = problems.filter(isOfLauncher);
  const ofWorkers = problems.filter((each) => !isOfLauncher(each));

  const failed = ofWorkers.find(
    ({ pod }) => pod.status?.phase === 'Failed' && pod.spec?.restartPolicy === 'Never',
  );
  const isUnnoticed = failed && launcher && ofLauncher.length === 0 && mainState(facts, launcher)?.running;
  const waits = !launcher && whyLauncherWaits(facts);
  return {
    ...finding,
    evidence: lines(
      ...finding.evidence,
      waits && `The launcher is created only once every worker is ready, because ${waits}.`,
      isUnnoticed &&
        'The launcher still runs. Unless the job is elastic, it will hang or fail without that worker.',
      ofLauncher.some(isCrash) &&
        `The launcher fails for as long as a worker is missing. ${retriesUsed(facts)}`,
    ),
    next: lines(
      ...finding.next,
      failed &&
        launcher &&
        !finding.next.some((line) => line.includes('kubectl muster restart')) &&
        `To start all its pods again: kubectl muster restart ${kubectlArgs}`,
      failed &&
        launcher &&
        'A failed worker is not replaced. To have that done, give the workers restartPolicy: OnFailure, or annotate the job with muster/restart-scope: job.',
    ),
  };
}

/** A worker that exits with 0 is no failure to Kubernetes, but the launcher can no more reach it than a failed one. */
function exitedWorkers(facts: Facts): Finding | undefined {
  const exited = workersOf(facts)
    .filter(({ status }) => status?.phase === 'Succeeded')
    .map((pod): ProblemPod => ({
      cause: 'SshFailure',
      what: 'exited with code 0, and so runs no sshd',
      pod,
    }));
  const launcher = facts.launchers.at(-1);
  if (exited.length === 0 || (launcher && mainState(facts, launcher)?.terminated?.exitCode === 0))
    return undefined;
  return {
    cause: 'SshFailure',
    summary: sentence(groupedLines(exited).join()),
    evidence: [],
    next: [
      "A worker must keep running sshd. Leave out its first container's command and args, or have them end by running /usr/sbin/sshd -De.",
      `An edited template reaches only new pods, so after correcting it: kubectl muster restart ${facts.kubectlArgs}`,
    ],
  };
}

/** What keeps the workers from being ready, if any is not. None of them has a problem of its own. */
export function unreadyWorkers(
  facts: Facts,
): (Pick<Finding, 'evidence' | 'next'> & { count: string }) | undefined {
  const wanted = facts.groups.find(({ type }) => type === 'Worker')?.replicas ?? 0;
  const workers = workersOf(facts);
  const unready = workers.filter(
    (pod) => pod.metadata.deletionTimestamp ?? !conditionOf(pod, 'Ready', 'True'),
  );
  const ready = workers.length - unready.length;
  if (ready >= wanted) return undefined;
  const running = unready.filter(
    ({ status, metadata }) => status?.phase === 'Running' && !metadata.deletionTimestamp,
  );
  const events = indexEvents(facts.events);
  const probe = running
    .flatMap(({ metadata }) => events.get(metadata.uid) ?? [])
    .find(({ reason }) => reason === 'Unhealthy');
  const [example] = [...running, ...unready];
  return {
    count: `${ready} of ${counted(wanted, 'worker')} ready`,
    evidence: lines(
      running.length > 0 && `Running, but not ready: ${counted(running.length, 'worker')}.`,
      probe && quoted(probe.message),
      unready.length > running.length &&
        `Being scheduled, started or replaced: ${counted(unready.length - running.length, 'worker')}.`,
      workers.length < wanted && `Not created yet: ${counted(wanted - workers.length, 'worker')}.`,
    ),
    next: lines(
      running.length > 0 &&
        "If this lasts, check that the workers' readinessProbe uses the port on which sshd listens.",
      example &&
        `See what a worker waits for: kubectl describe pod -n ${example.metadata.namespace} ${example.metadata.name}`,
    ),
  };
}

export function awaitedWorkers(facts: Facts): Finding | undefined {
  const why = facts.launchers.length === 0 && whyLauncherWaits(facts);
  const unready = why && unreadyWorkers(facts);
  if (!unready) return undefined;
  return {
    cause: 'WaitingForWorkers',
    summary: `Its launcher waits for the workers, with ${unready.count}.`,
    evidence: [`The launcher is created only once all are, because ${why}.`, ...unready.evidence],
    next: unready.next,
  };
}

export function allReadySince(facts: Facts): number {
  return workersOf(facts).reduce(
    (latest, pod) =>
      Math.max(latest, Date.parse(conditionOf(pod, 'Ready', 'True')?.lastTransitionTime ?? '') || 0),
    0,
  );
}
