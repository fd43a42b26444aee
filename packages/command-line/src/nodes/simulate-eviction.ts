import { type Controller, timestamp } from '@muster/controller-runtime';
import { groupKindOf, NeverSettlesError, Sandbox } from '@muster/controller-runtime/sandbox';
import { isSameKind, runtimeKindOf, trainingRecord } from '@muster/crd-schema';
import { Jobs, type KubeObject, Pods, type Stored } from '@muster/kube-client';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import {
  controllerOf,
  controllerReference,
  hasEnded,
  launchersInOrder,
  mpiJobOfLauncher,
} from '@muster/labels';
import { frameworkVersions, trainingJobControllers } from '@muster/training-job-controller';
import { trainJobController } from '@muster/trainjob-controller';
import { type JobWorkload, storedObjectOf, trainJobWorkload } from '../cluster/workload.ts';
import { settingsOf } from '../report/job-settings.ts';
import { recordOf } from '../report/record.ts';

/** The planner may wait 2 s for a root cause before it acts on a failure. */
const DECISION_MS = 3000;
const MAX_RECONCILES = 50;

/** The job as the operator would have written it. */
export interface SimulatedEviction {
  /** Once it had acted on all that has already happened. */
  readonly before: JobWorkload;
  readonly after: JobWorkload;
}

/**
 * Evicts these pods from a copy of the job, in memory, under the operator's own planner. The job's defaults are in its
 * record, so the operator's flags are not needed. Throws `NeverSettlesError`.
 */
export function simulateEviction(
  job: JobWorkload,
  pods: readonly Stored<Pod>[],
  evicted: readonly Stored<Pod>[],
  now: number,
): SimulatedEviction {
  const controller = controllerFor(job);
  const { trainJob } = job;
  const { namespace, name } = job.object.metadata;
  const sandbox = new Sandbox(controller, { namespace, now });
  // The copy has no Nodes, and the planner must not conclude from that that they are lost.
  for (const source of controller.watches)
    if (source.onDemand && source.resource.kind !== 'JobSet')
      sandbox.setWatchState(source, { kind: 'syncing' });
  sandbox.put(controller.owners.resource, storedObjectOf(job));
  // It stands in for the job's snapshot, which the planner takes the same runtime from.
  const runtimeKind = trainJob && runtimeKindOf(trainJob.object);
  if (runtimeKind && trainJob.runtime) sandbox.put(runtimeKind, trainJob.runtime);
  for (const pod of pods) sandbox.put(Pods, pod);
  const launcherJob = launcherJobOf(job, pods);
  if (launcherJob) sandbox.put(Jobs, launcherJob);

  let current = job;
  const settle = (): JobWorkload => {
    for (let count = 0; sandbox.get(job.kind, name); count++) {
      if (count === MAX_RECONCILES)
        throw new NeverSettlesError(`${name} still changes after ${count} reconciles`);
      const plan = sandbox.plan();
      // New objects have no part in the decision, and a large job would have thousands of them.
      const actions = plan.actions?.filter(
        ({ verb, resource }) =>
          verb !== 'create' && [Pods, Jobs].some((each) => groupKindOf(each) === groupKindOf(resource)),
      );
      const writes = sandbox.execute({ ...plan, actions });
      const object = sandbox.get<KubeObject>(job.kind, name);
      if (object) current = trainJob ? trainJobWorkload({ ...trainJob, object }) : { ...job, object };
      if (writes.length === 0) break;
    }
    return current;
  };

  settle();
  sandbox.now += DECISION_MS;
  const before = settle();
  for (const { metadata } of evicted) evict(sandbox, metadata.name);
  settle();
  for (const { metadata } of evicted) sandbox.remove(Pods, metadata.name);
  // The Job controller counts a pod that is deleted before it ends as a failure.
  if (
    launcherJob &&
    sandbox.get(Jobs, launcherJob.metadata.name) &&
    evicted.some((pod) => mpiJobOfLauncher(pod) && !hasEnded(pod))
  )
    sandbox.edit(Jobs, launcherJob.metadata.name, { status: { failed: launcherJob.status.failed + 1 } });
  settle();
  sandbox.now += DECISION_MS;
  return { before, after: settle() };
}

function controllerFor(job: JobWorkload): Controller {
  const options = { keepsFailureLogs: false };
  if (job.trainJob) return trainJobController(options);
  const framework = frameworkVersions.filter(({ kind }) => isSameKind(kind, job.kind));
  const [controller] = trainingJobControllers(framework, options);
  if (!controller) throw new Error(`No framework runs ${job.kind.kind}`);
  return controller;
}

/** The Job that controls the launcher's pods, as far as they and the record show it. This saves reading it. */
function launcherJobOf(job: JobWorkload, pods: readonly Stored<Pod>[]) {
  const launchers = launchersInOrder(pods.filter(mpiJobOfLauncher), hasEnded);
  const { name, uid } = launchers.map(controllerOf).at(-1) ?? {};
  if (!name) return undefined;
  const failed = launchers.filter(
    (pod) => controllerOf(pod)?.uid === uid && pod.status?.phase === 'Failed',
  ).length;
  const left =
    (settingsOf(job).runPolicy.backoffLimit ?? 0) - recordOf(trainingRecord, job).record.replacements;
  const { apiVersion, kind } = job.kind;
  return {
    metadata: {
      name,
      uid,

      ownerReferences: [controllerReference({ ...job.object.metadata, apiVersion, kind })],
    },
    spec: { backoffLimit: Math.max(0, left) + failed, template: {} },
    status: { failed },
  };
}

/** Makes the two writes that the API server makes for an eviction. */
function evict(sandbox: Sandbox, name: string): void {
  const pod = sandbox.get(Pods, name);
  if (!pod) return;
  const disruption = {
    type: 'DisruptionTarget',
    status: 'True',
    reason: 'EvictionByEvictionAPI',
    message: 'Eviction API: evicting',
    lastTransitionTime: timestamp(sandbox.now),
  };
  const others = pod.status?.conditions?.filter(({ type }) => type !== disruption.type) ?? [];
  sandbox.edit(Pods, name, { status: { conditions: [...others, disruption] } });
  sandbox.delete(Pods, name);
}
