import { Pods, Services } from '@muster/kube-client';
import { controllerOf } from '@muster/labels';
import { beginsDeletion, type Change } from '../stage/history.ts';
import type { Stage } from '../stage/stage.ts';
import { CaseFile } from './case-file.ts';
import { endingOf, JOB, type Shape } from './jobs.ts';

/**
 * Judges every change in one namespace. `byOthers` has the uids that the workload itself has asked to delete. Any
 * other deletion is the operator's, or the garbage collector's once the owner has gone.
 */
export function refereeJobs(
  stage: Stage,
  shape: Shape,
  namespace: string,
  byOthers: ReadonlySet<string>,
): void {
  const { history, violated } = stage;
  const files = new Map<string, CaseFile>();

  history.on(shape.resource, namespace, ({ object: job, after }) => {
    const { uid } = job.metadata;
    const file = files.get(uid);
    if (after) return void (file ? file.jobChanged(job) : files.set(uid, new CaseFile(stage, shape, job)));
    files.delete(uid);
    const hasExpired = endingOf(job) && job.spec?.runPolicy?.ttlSecondsAfterFinished !== undefined;
    if (!byOthers.has(uid) && !hasExpired)
      violated('only our own is deleted', `job ${uid} was deleted before its time`);
  });

  const guardStrangers = (change: Change): void => {
    const { name, uid } = change.object.metadata;
    if (beginsDeletion(change) && controllerOf(change.object)?.name !== JOB && !byOthers.has(uid))
      violated('only our own is deleted', `${change.object.kind} ${name} (${uid}) was someone else's`);
  };
  history.on(Services, namespace, guardStrangers);
  history.on(Pods, namespace, (change) => {
    guardStrangers(change);
    files
      .get(controllerOf(change.object)?.uid ?? '')
      ?.podChanged(change, byOthers.has(change.object.metadata.uid));
  });
}
