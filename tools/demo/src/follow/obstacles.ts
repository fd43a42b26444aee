import { MANAGED_BY_OPERATOR, MANAGED_BY_TRAINER, MPIJobV2beta1, type TrainingJob } from '@muster/crd-schema';
import type { ContainerStatus, Pod } from '@muster/kubernetes-api/core/v1';

/** Something that keeps a job from going on. */
export interface Obstacle {
  /** The same for as long as the obstacle lasts, though its message may change. */
  readonly key: string;
  readonly message: string;
  /** How long it must last to be reported. A shorter one is a normal part of starting. */
  readonly reportAfterMs: number;
  /** How long it must last for the job to count as stuck, on a cluster that the user cannot reach to fix it. */
  readonly giveUpAfterMs: number;
}

export interface JobState {
  readonly job: TrainingJob;
  readonly pods: readonly Pod[];
  /** The latest Warning event about the object with this uid. */
  warningAbout(uid: string | undefined): string | undefined;
  /** Whether this is the local node, which cannot pull images. */
  readonly offline: boolean;
}

const IMAGE_REASONS = ['ErrImagePull', 'ImagePullBackOff', 'ErrImageNeverPull', 'InvalidImageName'];
const OWN_MANAGERS: readonly unknown[] = [MANAGED_BY_OPERATOR, MANAGED_BY_TRAINER, MPIJobV2beta1.managedBy];
const STARTING_REASONS = ['ContainerCreating', 'PodInitializing'];
const NO_PULLS =
  'the local node pulls nothing. Use a cluster that can, with --context NAME, or an image from docs/local-cluster.md';

export function obstaclesOf(state: JobState): Obstacle[] {
  const { job, pods, warningAbout } = state;
  const key = `${job.kind} ${job.metadata?.name}`;
  const { suspend, managedBy } = job.spec?.runPolicy ?? {};
  if (suspend)
    return [
      {
        key,
        message: `${key} has no pods while ${job.kind === 'TrainJob' ? 'spec' : 'runPolicy'}.suspend is true`,
        reportAfterMs: 1_000,
        giveUpAfterMs: 1_000,
      },
    ];
  if (managedBy && !OWN_MANAGERS.includes(managedBy)) {
    return [{ key, message: `${key} is left to ${managedBy}`, reportAfterMs: 0, giveUpAfterMs: 0 }];
  }
  const warning = warningAbout(job.metadata?.uid);
  const refused =
    warning?.startsWith('FailedCreate') && !job.status?.conditions?.some(({ type }) => type === 'Running');
  const cause = warning ?? (job.status ? 'no cause is given' : 'no operator has acted on it');
  const own =
    pods.length === 0 || refused
      ? [{ key, message: `${key} lacks pods: ${cause}`, reportAfterMs: 5_000, giveUpAfterMs: 30_000 }]
      : [];
  return [...own, ...pods.flatMap((pod) => podObstacle(pod, state) ?? [])];
}

/** An obstacle whose key and message do not yet name the pod. */
const obstacle = (key: string, message: string, reportAfterMs: number, giveUpAfterMs: number): Obstacle => ({
  key,
  message,
  reportAfterMs,
  giveUpAfterMs,
});

function podObstacle(pod: Pod, state: JobState): Obstacle | undefined {
  const { uid, name, deletionTimestamp } = pod.metadata ?? {};
  const found = deletionTimestamp ? undefined : (schedulingObstacle(pod) ?? startingObstacle(pod, state));
  return found && { ...found, key: `${uid} ${found.key}`, message: `Pod ${name} ${found.message}` };
}

function schedulingObstacle({ spec, status }: Pod): Obstacle | undefined {
  const scheduled = status?.conditions?.find(({ type }) => type === 'PodScheduled');
  if (scheduled?.status === 'False')
    return obstacle('node', `cannot be scheduled: ${scheduled.message}`, 1_000, 20_000);
  return spec?.nodeName
    ? undefined
    : obstacle('scheduler', `waits for the scheduler ${spec?.schedulerName}`, 10_000, 30_000);
}

function startingObstacle(
  { metadata, status = {} }: Pod,
  { warningAbout, offline }: JobState,
): Obstacle | undefined {
  const containers = [...(status.initContainerStatuses ?? []), ...(status.containerStatuses ?? [])];
  const [waiting] = containers.flatMap((container) => containerObstacle(container, offline) ?? []);
  if (waiting || status.phase !== 'Pending' || containers.some(({ containerID }) => containerID))
    return waiting;
  // A missing volume shows only in an event.
  const warning = warningAbout(metadata?.uid);
  return warning ? obstacle('event', `cannot start: ${warning}`, 5_000, 30_000) : undefined;
}

function containerObstacle({ name, image, state }: ContainerStatus, offline: boolean): Obstacle | undefined {
  const { reason, message = reason } = state?.waiting ?? {};
  if (!reason || STARTING_REASONS.includes(reason)) return undefined;
  if (IMAGE_REASONS.includes(reason)) {
    const cause = offline && reason !== 'InvalidImageName' ? NO_PULLS : message;
    return obstacle('image', `cannot get the image ${image}: ${cause}`, 0, 2_000);
  }
  // The job's own policy decides how often a crash is retried.
  if (reason === 'CrashLoopBackOff') {
    return obstacle(
      'crash',
      `keeps crashing in ${name}, and is retried until the job's backoffLimit, if it has one`,
      0,
      Infinity,
    );
  }
  return obstacle(reason, `cannot start ${name}: ${message}`, 0, 20_000);
}
