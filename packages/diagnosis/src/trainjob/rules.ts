// The rules that apply only to a TrainJob.

import { runtimeKindOf, snapshotName } from '@muster/crd-schema';
import { controllerOf } from '@muster/labels';
import type { Finding } from '../finding.ts';
import type { Facts } from '../job/facts.ts';
import { progress } from '../job/running.ts';
import { lines, quoted, sentence } from '../text.ts';
import { runtimeTitleOf } from './runtime.ts';
import { describeWait } from './steps.ts';

/** A user who may not read JobSets can still see the operator's warning, or a status that the operator did not write. */
function ownsJobSet({ trainJob, jobSet, job, warnings, unseen = [] }: Facts): boolean {
  if (jobSet) return controllerOf(jobSet)?.uid === job.metadata.uid;
  // The JobSet is asked for only if the job has neither a record nor pods of Muster's.
  if (!unseen.some(({ what }) => what.includes('JobSet'))) return false;
  const isActive = trainJob?.object.status?.jobsStatus?.some(({ active }) => active > 0);
  return !!isActive || warnings.some(({ reason }) => reason === 'OwnsJobSet');
}

export function runByTrainer(facts: Facts): Finding | undefined {
  if (!ownsJobSet(facts)) return undefined;
  const { name, namespace } = facts.job.metadata;
  return {
    cause: 'ManagedElsewhere',
    summary: `It owns the JobSet ${name}, so Kubeflow Trainer started it, and Muster leaves it alone.`,
    evidence: [
      "Its pods belong to that JobSet's Jobs, and are not counted here. Only Trainer updates its status.",
    ],
    next: [
      `See how it is doing: kubectl describe jobset -n ${namespace} ${name}`,
      `To end those pods, and have Muster run it again once Trainer is stopped: kubectl delete jobset -n ${namespace} ${name}`,
    ],
  };
}

export function jobSetsUnreadable({ trainJob, parsedRecord, warnings }: Facts): Finding | undefined {
  const warning = warnings.find(({ reason }) => reason === 'JobSetsUnreadable');
  if (!trainJob || !warning || parsedRecord.kind !== 'absent') return undefined;
  const next = ['Have an administrator allow the TrainJob operator to list and watch JobSets.'];
  return { cause: 'WriteRefused', summary: sentence(quoted(warning.message)), evidence: [], next };
}

export function unusableSnapshot({ trainJob, job, waits }: Facts): Finding | undefined {
  const name = snapshotName(job.metadata.name);
  const wait = trainJob && waits.find((each) => each.startsWith(`ConfigMap ${name} cannot be used`));
  if (!wait) return undefined;
  const next = [`Delete the snapshot: kubectl delete configmap -n ${job.metadata.namespace} ${name}`];
  return { cause: 'MissingRuntime', summary: sentence(quoted(wait)), evidence: [], next };
}

export function missingRuntime({ trainJob, job, waits }: Facts): Finding | undefined {
  const kind = trainJob && runtimeKindOf(trainJob.object);
  if (!trainJob || !kind || trainJob.runtime) return undefined;
  const title = runtimeTitleOf(trainJob.object);
  // For a user who may not read runtimes, the operator's wait tells.
  if (!trainJob.isRuntimeMissing && !waits.some((wait) => wait.includes(`there is no ${kind.kind}`)))
    return undefined;
  const { namespace } = job.metadata;
  return {
    cause: 'MissingRuntime',
    summary: `Its runtime, ${quoted(title)}, does not exist${kind.namespaced ? ` in namespace ${namespace}` : ''}.`,
    evidence: [],
    next: [
      'Create that runtime, and the job starts by itself. If the name or the kind is wrong, create the job again, since spec.runtimeRef cannot change.',
      `See which there are: kubectl get clustertrainingruntimes,trainingruntimes -n ${namespace}`,
    ],
  };
}

/** With neither a runtime nor a status a job has no replicas, and would pass for one all of whose replicas run. */
export function nothingKnown({ trainJob, groups, kubectlArgs }: Facts): Finding | undefined {
  if (!trainJob || groups.length > 0) return undefined;
  const summary = 'It has not been started yet.';
  return {
    cause: 'Starting',
    summary,
    evidence: [],
    next: [`Follow it: kubectl muster wait ${kubectlArgs}`],
  };
}

/** It is tried after the rules about pods, so that a problem of the step that is waited for is the cause. */
export function waitingForStep(facts: Facts): Finding | undefined {
  const [first] = facts.steps.waiting;
  if (!first) return undefined;
  const present = progress(facts);
  if (present.cause !== 'Healthy' && present.cause !== 'Starting') return present;
  const awaited = first.awaits.map(({ name }) => name).join();
  return {
    cause: 'WaitingForStep',
    summary: describeWait(first),
    evidence: lines(present.silentSince && present.summary, ...present.evidence),
    next: [`Follow it: kubectl muster logs ${facts.kubectlArgs} --type ${awaited} -f`],
  };
}

/** The steps that wait, for a finding that is about another. */
export function waitingSteps({ steps, condition, runPolicy }: Facts, { summary }: Finding): string[] {
  if (condition('Succeeded') || runPolicy.suspend) return [];
  if (condition('Failed'))
    return steps.waiting.map(({ name }) => `The step ${name} was still waiting, and has no pods.`);
  return steps.waiting.map(describeWait).filter((line) => line !== summary);
}
