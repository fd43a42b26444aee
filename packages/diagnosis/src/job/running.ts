import type { ContainerState, Pod } from '@muster/kubernetes-api/core/v1';
import { adviceFor } from '../advice.ts';
import type { Finding } from '../finding.ts';
import { explainProblems, groupedLines, isMaster } from '../pods/find-problems.ts';
import { counted, lines, quoted, sentence, span } from '../text.ts';
import { exhaustedResources } from './creation.ts';
import type { Facts } from './facts.ts';
import { explainIncident, lastIncident } from './incidents.ts';

/** Tried before `betweenAttempts`, because pods on a lost node never finish terminating, and so block a restart too. */
export function onLostNode({ problems }: Facts): Finding | undefined {
  const [first] = problems;
  return first?.cause === 'NodeLost' && first.pod.status?.phase !== 'Failed'
    ? explainProblems(problems)
    : undefined;
}

export function betweenAttempts(facts: Facts): Finding | undefined {
  const { record, now, pods } = facts;
  const wait = Date.parse(record.notBefore ?? '') - now;
  const isReplacing = record.restarting || record.replacing.size > 0;
  if (!(wait > 0) && !isReplacing) return undefined;
  const incident = lastIncident(facts);
  const root = incident ? explainIncident(incident, facts) : explainProblems(facts.problems);
  const terminating = pods?.filter(({ metadata }) => metadata.deletionTimestamp).length;
  const state = wait > 0 ? `It tries again in ${span(wait)}.` : 'It is restarting.';
  return {
    cause: wait > 0 ? 'BackingOff' : 'Restarting',
    summary: lines(state, root?.summary).join(' '),
    evidence: lines(
      ...(root?.evidence ?? []),
      !!terminating && `Still stopping: ${counted(terminating, 'pod')}.`,
    ),
    next: root?.next ?? [],
  };
}

/**
 * A sidecar keeps its pod Running after the main container has exited. That blocks the job if this pod's outcome
 * would have ended it.
 */
export function heldBySidecar(facts: Facts): Finding | undefined {
  const { pods = [], job, kubectlArgs } = facts;
  if (job.metadata.annotations?.['muster/finish-on'] === 'main-container') return undefined;
  const held = pods.flatMap((pod) => {
    const exit = mainState(facts, pod)?.terminated;
    const sidecars = pod.status?.containerStatuses?.filter(({ state }) => state?.running) ?? [];
    const isFinal =
      pod.spec?.restartPolicy === 'Never' ||
      (pod.spec?.restartPolicy === 'OnFailure' && exit?.exitCode === 0);
    if (!exit || !isFinal || sidecars.length === 0 || pod.status?.phase !== 'Running') return [];
    const what = `the main container exited with code ${exit.exitCode}, but ${sidecars.map(({ name }) => name).join(' and ')} runs on`;
    return [{ cause: 'SidecarRunning' as const, what, pod, decides: isMaster(pod) || exit.exitCode !== 0 }];
  });
  const isWorking = pods.some((pod) => mainState(facts, pod)?.running);
  if (held.length === 0 || (isWorking && !held.some(({ decides }) => decides))) return undefined;
  return {
    cause: 'SidecarRunning',
    summary: 'Its work has ended, but a sidecar keeps it running.',
    evidence: groupedLines(held),
    next: [
      ...adviceFor('SidecarRunning', {}),
      `For this job: kubectl annotate ${kubectlArgs} muster/finish-on=main-container`,
    ],
  };
}

function mainState({ kind, job }: Facts, { spec, status }: Pod): ContainerState | undefined {
  const wanted = (job.spec as { mainContainer?: string } | undefined)?.mainContainer || kind.mainContainer;
  const main = spec?.containers.find(({ name }) => name === wanted) ?? spec?.containers[0];
  return status?.containerStatuses?.find(({ name }) => name === main?.name)?.state;
}

export function podProblem({ problems, pods }: Facts): Finding | undefined {
  const master = pods?.find(isMaster);
  if (!problems.some(({ cause }) => cause === 'WaitingForMaster')) return explainProblems(problems);
  // Workers that wait for the master are only a symptom, so the master's own problem comes first.
  const own = problems.filter(({ pod }) => pod === master);
  const finding = explainProblems([...own, ...problems.filter(({ pod }) => pod !== master)]);
  if (finding?.cause !== 'WaitingForMaster') return finding;
  const state = master
    ? `${master.metadata.name} is ${master.status?.phase ?? 'Pending'}.`
    : 'The master has no pod.';
  return { ...finding, evidence: [state, ...finding.evidence] };
}

/** The finding when no rule applies: the job is healthy, or still starting. */
export function progress({
  pods,
  running,
  wanted,
  missing,
  quotas = [],
  warnings,
  condition,
  kubectlArgs,
  tolerated,
}: Facts): Finding {
  const pending = pods?.filter(({ status }) => (status?.phase ?? 'Pending') === 'Pending').length ?? 0;
  const runningCount = `${running} of ${counted(wanted, 'replica')} running`;
  if (missing === 0 && pending === 0)
    return {
      cause: 'Healthy',
      summary: `It is healthy, with ${runningCount}.`,
      evidence: groupedLines(tolerated).map((line) => `It goes on without ${line}`),
      next: [],
    };
  if (!pods) {
    return {
      cause: 'Unknown',
      summary: `It has ${runningCount}, and the cause is unknown because its pods cannot be read.`,
      evidence: lines(quoted(condition('Restarting')?.message), quoted(warnings[0]?.message)),
      next: ['Ask for RBAC permission to list pods in this namespace.'],
    };
  }
  return {
    cause: 'Starting',
    summary: sentence(`It is starting, with ${runningCount}`),
    evidence: lines(
      pending > 0 && `Being scheduled or started: ${counted(pending, 'pod')}.`,
      missing > 0 && `Not created yet: ${counted(missing, 'pod')}.`,
      ...quotas.flatMap(exhaustedResources),
    ),
    next: [`Follow it: kubectl muster wait ${kubectlArgs}`],
  };
}
