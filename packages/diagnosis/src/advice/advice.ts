import { TrainingAnnotation } from '@muster/crd-schema';
import type { Cause } from '../finding.ts';
import { PULL_FAILURES } from '../pods/containers.ts';
import { forCrash, forOutOfMemory } from './crashes.ts';
import { forDeletion, forEviction, forLostNode, forPreemption } from './disruptions.ts';
import {
  forCannotStart,
  forGang,
  forImagePull,
  forMissing,
  forRejection,
  forUnschedulable,
  forVolume,
} from './not-started.ts';
import { forSshFailure } from './ssh.ts';
import type { AdviceSubject } from './subject.ts';
import { forWrapperImage, isOfWrapperImage } from './wrapper.ts';

/** The problems of a pod that its template may be to blame for. */
export const TEMPLATE_PROBLEMS: readonly Cause[] = [
  'ImagePull',
  'Unschedulable',
  'CannotStart',
  'CrashLoop',
  'SshFailure',
  'OutOfMemory',
  'MissingVolume',
  'MissingConfigMap',
  'MissingSecret',
];

/** What a pod shows if an image cannot be pulled, or is not for its node. */
const IMAGE_PROBLEMS: readonly Cause[] = ['ImagePull', 'StartupDeadline', 'CrashLoop', 'ReplicaFailed'];

const forExit = (subject: AdviceSubject): string[] => forSshFailure(subject) ?? forCrash(subject);

const ADVICE: Partial<Record<Cause, (subject: AdviceSubject) => string[]>> = {
  Unschedulable: forUnschedulable,
  WaitingForGang: forGang,
  ImagePull: forImagePull,
  MissingVolume: forVolume,
  MissingConfigMap: (subject) => forMissing('ConfigMap', subject),
  MissingSecret: (subject) => forMissing('Secret', subject),
  CannotStart: (subject) => forSshFailure(subject) ?? forCannotStart(subject),
  PodRejected: forRejection,
  OutOfMemory: forOutOfMemory,
  Evicted: forEviction,
  Preempted: forPreemption,
  PodDeleted: forDeletion,
  NodeLost: forLostNode,
  StartupDeadline: forStartupDeadline,
  CrashLoop: forExit,
  ReplicaFailed: forExit,
  SshFailure: forExit,
};

/** What to do about a replica's problem, whether the pod has it now or only the job's record tells of it. */
export function adviceFor(cause: Cause, subject: AdviceSubject): string[] {
  const { job, editedFields = [] } = subject;
  if (IMAGE_PROBLEMS.includes(cause) && isOfWrapperImage(subject)) return forWrapperImage(subject);
  // The user may have corrected the template already, and advice about the old one would ask for that again.
  if (job && !job.hasFailed && editedFields.length > 0 && TEMPLATE_PROBLEMS.includes(cause))
    return [
      `The template was edited after this pod was created (${editedFields.join(', ')}). To apply that: kubectl muster restart ${job.kubectlArgs}`,
    ];
  return ADVICE[cause]?.(subject) ?? [];
}

/** The operator records what held a pod up as "Reason: message". More time does not help an image that cannot be pulled. */
function forStartupDeadline(subject: AdviceSubject): string[] {
  const [reason = ''] = (subject.detail ?? '').split(':');
  if (PULL_FAILURES.includes(reason)) return forImagePull({ ...subject, reason });
  if (reason.startsWith('CreateContainer')) return forCannotStart(subject);
  const raise = `raise ${TrainingAnnotation.startupDeadlineMs}`;
  return reason === 'Unschedulable'
    ? [...forUnschedulable(subject), `To allow more time for that, ${raise}.`]
    : [`Remove what held the replicas up, or ${raise}.`];
}
