// Rules about a job that restarts in place, or asks to and cannot.

import { isSameKind, TrainingAnnotation } from '@muster/crd-schema';
import { checkRestartInPlace, frameworkVersions } from '@muster/training-job-controller';
import { checkTrainJob } from '@muster/trainjob-controller';
import { describePod } from '../advice/commands.ts';
import { CAUSES, type Finding, firstFinding } from '../finding.ts';
import { isCrash } from '../pods/problem.ts';
import { wrapperStateOf } from '../pods/wrapper.ts';
import { lines, quoted } from '../text.ts';
import { nameTaken, refused } from './creation.ts';
import { type Facts, lastIncident } from './facts.ts';
import { explainIncident } from './incidents.ts';
import { explainJobProblems } from './problems.ts';
import { BARRIER_WAIT, RELEASE_WAIT } from './waits.ts';
import { fieldsOf } from '../advice/trainjob.ts';
import { invalidTrainJob } from '../trainjob/invalid.ts';

const FALLBACK = 'If the wait lasts too long, the operator re-creates all pods.';

/** A restart in place that waits for one pod. A pod that cannot be created or started is the cause, since it needs a fix. */
export function atBarrier(facts: Facts): Finding | undefined {
  const incident = lastIncident(facts);
  if (!facts.record.restarting || !incident?.keepsPods) return undefined;
  const blocked = firstFinding([blockedReplacement, nameTaken, refused], facts);
  if (blocked)
    return {
      ...blocked,
      evidence: [...blocked.evidence, `Its restart in place waits for that. ${FALLBACK}`],
    };

  const wait = facts.waits.find((each) => BARRIER_WAIT.test(each));
  if (!wait) return undefined;
  const { summary, error } = explainIncident(incident, facts);
  return {
    cause: 'WaitingAtBarrier',
    summary: `It is restarting in place. ${quoted(wait)}`,
    evidence: [
      `No rank starts again until every pod is there, and has no process left. ${FALLBACK}`,
      summary,
    ],
    next: barrierAdvice(facts, wait),
    ...(error && { error }),
  };
}

/** The barrier has been passed, but a pod's kubelet has not given its wrapper the instruction to start. */
export function notReleased({ waits, job }: Facts): Finding | undefined {
  const wait = waits.find((each) => RELEASE_WAIT.test(each));
  if (!wait) return undefined;
  return {
    cause: 'WaitingAtBarrier',
    summary: quoted(wait),
    evidence: ['Its kubelet has not passed on the instruction to start, which the operator keeps sending.'],
    next: [
      `If this lasts, check the kubelet of its node, and have it replaced: kubectl delete pod -n ${job.metadata.namespace} ${RELEASE_WAIT.exec(wait)?.[1]}`,
    ],
  };
}

function blockedReplacement(facts: Facts): Finding | undefined {
  const blocked = facts.problems.filter(
    ({ pod, ...problem }) =>
      pod.status?.phase === 'Pending' &&
      !pod.metadata.deletionTimestamp &&
      CAUSES[problem.cause] === 'stuck' &&
      // An init container that failed in the last attempt is the incident itself, and its pod is about to be deleted.
      (!isCrash(problem) || wrapperStateOf(pod)?.instruction.stop),
  );
  return explainJobProblems(facts, blocked);
}

/** The status has only the wait's message, so that tells which pod is waited for, and for what. */
function barrierAdvice({ job, pods = [], kubectlArgs }: Facts, wait: string): string[] {
  const { namespace } = job.metadata;
  const name = /\bpod ([a-z\d.-]*[a-z\d])/.exec(wait)?.[1];
  const pod = pods.find(({ metadata }) => metadata.name === name);
  const describe = describePod({ namespace, pod: pod && name });
  if (wait.includes(' cannot be read'))
    return [
      "Have an administrator check that the operator may get pods/log, and that the kubelet of the pod's node answers.",
      ...describe,
    ];
  if (!wait.includes(' has not stopped attempt '))
    return describe.length > 0 ? describe : [`See the job's events: kubectl muster describe ${kubectlArgs}`];

  const { graceSeconds, checkpointSignal = 'SIGTERM' } = (pod && wrapperStateOf(pod)?.instruction) ?? {};
  return lines(
    graceSeconds !== undefined &&
      `Its processes get ${checkpointSignal}, and are killed ${graceSeconds} s later. To restart sooner, have the program exit on that signal, or lower ${TrainingAnnotation.restartGraceMs}.`,
    `See what it is doing: kubectl muster logs -n ${namespace} ${name} --tail 20`,
    `If it outlasts its grace period, check its node, and have it replaced: kubectl delete pod -n ${namespace} ${name}`,
  );
}

function obstaclesOf(facts: Facts): readonly { readonly message: string }[] {
  const { kind, job, trainJob, record } = facts;
  const settings = { jobDefaults: { ...record.defaults?.installation, ...record.defaults?.namespace } };
  if (trainJob?.runtime && !invalidTrainJob(facts))
    return checkTrainJob(trainJob.object, trainJob.runtime, settings).warnings;
  const framework = frameworkVersions.find((each) => isSameKind(each.kind, kind));
  return framework ? checkRestartInPlace(framework, job, settings) : [];
}

/** Why the next restart of a job that has not ended will not be as its annotations ask. */
export function inPlaceNotes(facts: Facts): string[] {
  const { policy, record, warnings, pods = [], condition } = facts;
  const isAsked = policy.restartStrategy === 'in-place';
  if (!(isAsked || policy.checkpointSignal) || condition('Failed') || condition('Succeeded')) return [];
  const [obstacle] = obstaclesOf(facts);
  if (obstacle) return [lines(isAsked && 'It cannot restart in place.', quoted(obstacle.message)).join(' ')];
  if (record.restarting || pods.length === 0 || pods.some((pod) => wrapperStateOf(pod))) return [];

  // The operator's flags are not known here, so only its event can say that it has no image for the wrapper.
  const lacksImage = warnings.some(
    ({ reason, message }) =>
      reason === 'CannotRestartInPlace' && message?.includes('--restart-wrapper-image'),
  );
  return [
    lacksImage
      ? `It cannot restart in place, because the operator's --restart-wrapper-image is empty. An administrator can set that, or the chart's ${fieldsOf(facts).chartSection}.restartWrapper.enabled.`
      : 'Its pods were created without the wrapper for restarts in place, so its next restart will re-create them.',
  ];
}
