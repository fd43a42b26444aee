// The commands that advice for several causes ends with.

import { lines } from '../text.ts';
import type { AdvisedJob, AdviceSubject } from './subject.ts';
import { rerunAfterCorrection } from './trainjob.ts';

export function describePod({ namespace, pod }: AdviceSubject): string[] {
  return lines(pod && `See its details and events: kubectl describe pod -n ${namespace} ${pod}`);
}

/** The pod's log if the pod exists, or else the kept one unless that is known not to exist. */
export function readLog(subject: AdviceSubject): string[] {
  const { namespace, pod, container, hasRestarted, job, incident, keptLog } = subject;
  const run =
    subject.hasWrapper && incident ? ` --attempt ${incident.attempt}` : hasRestarted ? ' --previous' : '';
  const flags = `${container ? ` -c ${container}` : ''}${run}`;
  if (pod) return [`Read its log: kubectl ${job ? 'muster ' : ''}logs -n ${namespace} ${pod}${flags}`];
  if (!job || !incident || keptLog === 'absent') return [];
  const proviso = keptLog === 'kept' ? '' : ', if the operator kept it';
  return [
    `Read the end of its log${proviso}: kubectl muster logs ${job.kubectlArgs} --attempt ${incident.attempt}`,
  ];
}

/** A failed job cannot be restarted, and a shuffle server follows its spec only at a sync, so neither gets this. */
export function restartAfterEdit({ job }: AdviceSubject): string[] {
  if (!job || job.hasFailed) return [];
  return [
    job.trainJob
      ? rerun(job)
      : `An edited template reaches only new pods, so after correcting it: kubectl muster restart ${job.kubectlArgs}`,
  ];
}

export function rerun({ kubectlArgs, trainJob }: Pick<AdvisedJob, 'kubectlArgs' | 'trainJob'>): string {
  return trainJob
    ? rerunAfterCorrection(trainJob, kubectlArgs)
    : `To run it again, changed by --image, --env, --replicas or an earlier kubectl edit: kubectl muster rerun ${kubectlArgs}`;
}
