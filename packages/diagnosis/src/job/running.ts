import type { ContainerState, Pod } from '@muster/kubernetes-api/core/v1';
import { adviceFor } from '../advice.ts';
import type { Finding } from '../finding.ts';
import { explain, grouped, isMaster } from '../pods/survey.ts';
import { counted, lines, quoted, sentence, span } from '../words.ts';
import { usedUp } from './creation.ts';
import type { Facts } from './facts.ts';
import { explainIncident, lastIncident } from './incidents.ts';

/** It also keeps a restart from finishing, as pods on such a node never end. */
export function onLostNode({ troubles }: Facts): Finding | undefined {
  const [first] = troubles;
  return first?.cause === 'NodeLost' && first.pod.status?.phase !== 'Failed' ? explain(troubles) : undefined;
}

export function betweenAttempts(facts: Facts): Finding | undefined {
  const { record, now, pods } = facts;
  const wait = Date.parse(record.notBefore ?? '') - now;
  const isReplacing = record.restarting || record.replacing.size > 0;
  if (!(wait > 0) && !isReplacing) return undefined;
  const incident = lastIncident(facts);
  const root = incident ? explainIncident(incident, facts) : explain(facts.troubles);
  const going = pods?.filter(({ metadata }) => metadata.deletionTimestamp).length;
  const state = wait > 0 ? `It tries again in ${span(wait)}.` : 'It is restarting.';
  return {
    cause: wait > 0 ? 'BackingOff' : 'Restarting',
    summary: lines(state, root?.summary).join(' '),
    evidence: lines(...(root?.evidence ?? []), !!going && `Still stopping: ${counted(going, 'pod')}.`),
    next: root?.next ?? [],
  };
}

/** A sidecar holds the job up once the pod that it is in would have decided it. */
export function heldBySidecar(facts: Facts): Finding | undefined {
  const { pods = [], job, target } = facts;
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
    evidence: grouped(held),
    next: [
      ...adviceFor('SidecarRunning', {}),
      `For this job: kubectl annotate ${target} muster/finish-on=main-container`,
    ],
  };
}

function mainState({ kind, job }: Facts, { spec, status }: Pod): ContainerState | undefined {
  const wanted = (job.spec as { mainContainer?: string } | undefined)?.mainContainer || kind.mainContainer;
  const main = spec?.containers.find(({ name }) => name === wanted) ?? spec?.containers[0];
  return status?.containerStatuses?.find(({ name }) => name === main?.name)?.state;
}

export function podTrouble({ troubles, pods }: Facts): Finding | undefined {
  const master = pods?.find(isMaster);
  if (!troubles.some(({ cause }) => cause === 'WaitingForMaster')) return explain(troubles);
  // Workers that wait are a symptom, so whatever ails the master comes first.
  const own = troubles.filter(({ pod }) => pod === master);
  const finding = explain([...own, ...troubles.filter(({ pod }) => pod !== master)]);
  if (finding?.cause !== 'WaitingForMaster') return finding;
  const state = master
    ? `${master.metadata.name} is ${master.status?.phase ?? 'Pending'}.`
    : 'The master has no pod.';
  return { ...finding, evidence: [state, ...finding.evidence] };
}

/** What is left when nothing is known to be wrong. */
export function progress({
  pods,
  running,
  wanted,
  missing,
  quotas = [],
  warnings,
  condition,
  target,
  spared,
}: Facts): Finding {
  const pending = pods?.filter(({ status }) => (status?.phase ?? 'Pending') === 'Pending').length ?? 0;
  const tally = `${running} of ${counted(wanted, 'replica')} running`;
  if (missing === 0 && pending === 0)
    return {
      cause: 'Healthy',
      summary: `It is healthy, with ${tally}.`,
      evidence: grouped(spared).map((line) => `It goes on without ${line}`),
      next: [],
    };
  if (!pods) {
    return {
      cause: 'Unknown',
      summary: `It has ${tally}, and its pods cannot be seen to tell why.`,
      evidence: lines(quoted(condition('Restarting')?.message), quoted(warnings[0]?.message)),
      next: ['Ask for the right to list pods in this namespace.'],
    };
  }
  return {
    cause: 'Starting',
    summary: sentence(`It is starting, with ${tally}`),
    evidence: lines(
      pending > 0 && `Being scheduled or started: ${counted(pending, 'pod')}.`,
      missing > 0 && `Not created yet: ${counted(missing, 'pod')}.`,
      ...quotas.flatMap(usedUp),
    ),
    next: [`Follow it: kubectl muster wait ${target}`],
  };
}
