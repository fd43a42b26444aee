import { Informer, systemClock } from '@muster/controller-runtime';
import { MPIJobV2beta1, type TrainingJob, TrainJob, type TrainJobObject } from '@muster/crd-schema';
import {
  ConfigError,
  Events,
  type KubeClient,
  type KubeObject,
  Pods,
  type Resource,
  type Stored,
} from '@muster/kube-client';
import { isControlledBy, LabelKey, JobSetLabel, mpiJobOfLauncher } from '@muster/labels';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import { asTrainingJob } from '@muster/trainjob-controller';
import type { Submitted } from '../target/submit.ts';
import { say } from '../terminal.ts';

export interface Listeners {
  onJob(job: Stored<TrainingJob>): void;
  onPod(pod: Stored<Pod>): void;
  onError(error: unknown): void;
}

/** The latest state of one job, from watches. A TrainJob is shown with the status of the other kinds, which says more. */
export interface JobView {
  /** `undefined` once it has been deleted. */
  job(): Stored<TrainingJob> | undefined;
  pods(): Stored<Pod>[];
  warningAbout(uid: string | undefined): string | undefined;
}

const ignore = () => undefined;
const log = {
  debug: ignore,
  info: ignore,
  warn: (_: object, text: string) => say(text),
  error: (_: object, text: string) => say(text),
};

export function watchJob(
  client: KubeClient,
  { kind, job }: Submitted,
  listeners: Listeners,
  signal: AbortSignal,
): JobView {
  const { namespace, name, uid, creationTimestamp } = job.metadata;
  const inform = <T extends KubeObject>(
    resource: Resource<T>,
    labelSelector: string,
    onError: (error: unknown) => void,
  ) => {
    const source = { resource, labelSelector, trim: (object: Stored<KubeObject>) => object as Stored<T> };
    const informer = new Informer({ client, source, namespace, clock: systemClock, log });
    informer.run(signal).catch(onError);
    return informer;
  };
  // The launcher pods of an MPIJob v2beta1 belong to its batch Job. An older one is left from a job of the same name.
  const isOwn = (pod: Stored<Pod>) =>
    kind === MPIJobV2beta1 && mpiJobOfLauncher(pod) === name
      ? (pod.metadata.creationTimestamp ?? '') >= (creationTimestamp ?? '')
      : isControlledBy(pod, { uid });

  const isTrainJob = kind === TrainJob;
  const shown = (object: Stored<KubeObject>) =>
    (isTrainJob ? asTrainingJob(object as Stored<TrainJobObject>, undefined) : object) as Stored<TrainingJob>;

  let listed = false;
  const jobs = inform<KubeObject>(kind, '', listeners.onError);
  jobs.subscribe((change) => {
    if (change.type === 'listed') listed = true;
    else if (change.object.metadata.uid === uid) listeners.onJob(shown(change.object));
  });
  const pods = inform(
    Pods,
    `${isTrainJob ? JobSetLabel.jobName : LabelKey.jobName}=${name}`,
    listeners.onError,
  );
  pods.subscribe((change) => {
    if (change.type === 'stored' && isOwn(change.object)) listeners.onPod(change.object);
  });
  // Events only add detail, so a user who may not read them still gets a run.
  const warnings = new Map<string | undefined, string>();
  inform(Events, '', (error) => error instanceof ConfigError || listeners.onError(error)).subscribe(
    (change) => {
      if (change.type !== 'stored' || change.object.type !== 'Warning') return;
      warnings.set(change.object.involvedObject.uid, `${change.object.reason}: ${change.object.message}`);
    },
  );

  return {
    job() {
      const latest = listed ? [...jobs.values()].find(({ metadata }) => metadata.uid === uid) : job;
      return latest && shown(latest);
    },
    pods: () => [...pods.values()].filter(isOwn),
    warningAbout: (subject) => warnings.get(subject),
  };
}
