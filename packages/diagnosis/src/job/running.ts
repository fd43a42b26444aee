import { replicaTypeOf } from '@muster/labels';
import { readLog } from '../advice/commands.ts';
import { indexEvents } from '../events.ts';
import type { Finding } from '../finding.ts';
import { groupedLines, isMaster } from '../pods/find-problems.ts';
import { setupWarnings } from '../pods/placement.ts';
import { conditionOf } from '../pods/problem.ts';
import { counted, lines, quoted, sentence, span } from '../text.ts';
import { subjectOf } from './advice-subject.ts';
import { exhaustedResources } from './creation.ts';
import { type Facts, lastIncident } from './facts.ts';
import { errorAtEndOfLog, errorWithoutExit } from './error-without-exit.ts';
import { explainIncident } from './incidents.ts';
import { mainState } from './main-container.ts';
import { explainJobProblems } from './problems.ts';
import { heartbeatNote, noProgress, silenceNote } from './stalls.ts';

/** Tried before `betweenAttempts`, because pods on a lost node never finish terminating, and so block a restart too. */
export function onLostNode(facts: Facts): Finding | undefined {
  const [first] = facts.problems;
  return first?.cause === 'NodeLost' && first.pod.status?.phase !== 'Failed'
    ? explainJobProblems(facts, facts.problems)
    : undefined;
}

export function betweenAttempts(facts: Facts): Finding | undefined {
  const { record, now, pods } = facts;
  const wait = Date.parse(record.notBefore ?? '') - now;
  const isReplacing = record.restarting || record.replacing.size > 0;
  if (!(wait > 0) && !isReplacing) return undefined;
  const incident = lastIncident(facts);
  const root = incident ? explainIncident(incident, facts) : explainJobProblems(facts, facts.problems);
  const terminating = pods?.filter(({ metadata }) => metadata.deletionTimestamp).length;
  const state =
    wait > 0
      ? `It tries again in ${span(wait)}.`
      : `It is restarting${incident?.keepsPods ? ' in place' : ''}.`;
  return {
    ...root,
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
  const { pods = [], policy, kubectlArgs } = facts;
  if (policy.finishOn === 'main-container') return undefined;
  const held = pods.flatMap((pod) => {
    const exit = mainState(facts, pod)?.terminated;
    const sidecars = pod.status?.containerStatuses?.filter(({ state }) => state?.running) ?? [];
    const isFinal =
      pod.spec?.restartPolicy === 'Never' ||
      (pod.spec?.restartPolicy === 'OnFailure' && exit?.exitCode === 0);
    if (!exit || !isFinal || sidecars.length === 0 || pod.status?.phase !== 'Running') return [];
    const what = `the main container exited with code ${exit.exitCode}, but ${sidecars.map(({ name }) => name).join(' and ')} runs on`;
    return [
      {
        cause: 'SidecarRunning' as const,
        what,
        pod,
        decides: isMaster(pod) || replicaTypeOf(pod) === 'launcher' || exit.exitCode !== 0,
      },
    ];
  });
  const isWorking = pods.some((pod) => mainState(facts, pod)?.running);
  if (held.length === 0 || (isWorking && !held.some(({ decides }) => decides))) return undefined;
  return {
    cause: 'SidecarRunning',
    summary: 'Its work has ended, but a sidecar keeps it running.',
    evidence: groupedLines(held),
    next: [
      'Annotate the job with muster/finish-on: main-container, or make the sidecar an init container with restartPolicy: Always.',
      `For this job: kubectl annotate ${kubectlArgs} --overwrite muster/finish-on=main-container`,
    ],
  };
}

export function podProblem(facts: Facts): Finding | undefined {
  const { problems, pods, job, kubectlArgs } = facts;
  const master = pods?.find(isMaster);
  if (!problems.some(({ cause }) => cause === 'WaitingForMaster')) return explainJobProblems(facts, problems);
  // Workers that wait for the master are only a symptom, so the master's own problem comes first.
  const own = problems.filter(({ pod }) => pod === master);
  const finding = explainJobProblems(facts, [...own, ...problems.filter(({ pod }) => pod !== master)]);
  if (finding?.cause !== 'WaitingForMaster') return finding;
  const state = master
    ? `${master.metadata.name} is ${master.status?.phase ?? 'Pending'}.`
    : 'The master has no pod.';
  // Its name resolves only once the master is ready, so until then DNS is no suspect.
  const isUp = master?.status?.phase === 'Running' && !conditionOf(master, 'Ready', 'False');
  const look = master
    ? `If this lasts, see what the master waits for: kubectl describe pod -n ${job.metadata.namespace} ${master.metadata.name}`
    : `If this lasts, see the job's events: kubectl muster describe ${kubectlArgs}`;
  const waiter = problems.find(({ cause }) => cause === 'WaitingForMaster');
  const dns = [
    "The master runs, so if this lasts, check its Service and the cluster's DNS.",
    ...readLog({ ...subjectOf(facts), pod: waiter?.pod.metadata.name, container: waiter?.container }),
  ];
  return { ...finding, evidence: [state, ...finding.evidence], next: isUp ? dns : [look] };
}

/** The finding when no rule applies: every replica runs, or the job is still starting. */
export function progress(facts: Facts): Finding {
  const {
    pods,
    betweenRuns,
    wanted,
    missing,
    quotas = [],
    warnings,
    condition,
    kubectlArgs,
    tolerated,
  } = facts;
  const running = facts.running - betweenRuns.length;
  const pending = pods?.filter(({ status }) => (status?.phase ?? 'Pending') === 'Pending').length ?? 0;
  const runningCount = `${running} of ${counted(wanted, 'replica')} running`;
  if (missing === 0 && pending === 0 && betweenRuns.length === 0)
    return (
      errorWithoutExit(facts) ??
      noProgress(facts) ?? {
        cause: 'Healthy',
        summary: `It is healthy, with ${runningCount}.`,
        evidence: [
          ...errorAtEndOfLog(facts),
          ...groupedLines(tolerated).map((line) => `It goes on without ${line}`),
        ],
        next: [],
        ...(silenceNote(facts) ?? heartbeatNote(facts)),
      }
    );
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
      betweenRuns.length > 0 && `Restarting in place: ${counted(betweenRuns.length, 'pod')}.`,
      missing > 0 && `Not created yet: ${counted(missing, 'pod')}.`,
      passingFailure(facts),
      ...quotas.flatMap(exhaustedResources),
    ),
    next: [`Follow it: kubectl muster wait ${kubectlArgs}`],
  };
}

function passingFailure({ pods = [], events, now }: Facts): string | undefined {
  const index = indexEvents(events);
  const [warning] = pods.flatMap((pod) => setupWarnings(pod, index.get(pod.metadata.uid) ?? [], now));
  return warning && `The kubelet is retrying after an error that usually passes: ${quoted(warning.message)}`;
}
