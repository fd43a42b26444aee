import type { ClusterChange } from '@muster/controller-runtime/sandbox';
import { Pods, Services } from '@muster/kube-client';
import { controllerOf } from '@muster/labels';
import type { TestEnv } from '../env/env.ts';
import { beginsDeletion } from '../env/history.ts';
import { JobChecker } from './job-checker.ts';
import { finalCondition, JOB, type JobKind } from './jobs.ts';

/**
 * Checks every change in one namespace. `deletedByOthers` has the uids that the workload itself has asked to delete.
 * Any other deletion is the operator's, or the garbage collector's once the owner no longer exists.
 */
export function checkJobRules(
  env: TestEnv,
  jobKind: JobKind,
  namespace: string,
  deletedByOthers: ReadonlySet<string>,
): void {
  const { history, violated } = env;
  const checkers = new Map<string, JobChecker>();

  history.on(jobKind.resource, namespace, ({ object: job, after }) => {
    const { uid } = job.metadata;
    const checker = checkers.get(uid);
    if (after)
      return void (checker ? checker.jobChanged(job) : checkers.set(uid, new JobChecker(env, jobKind, job)));
    checkers.delete(uid);
    const hasExpired = finalCondition(job) && job.spec?.runPolicy?.ttlSecondsAfterFinished !== undefined;
    if (!deletedByOthers.has(uid) && !hasExpired)
      violated(
        'the operator deletes only its own objects',
        `job ${uid} was deleted before its time to live had passed`,
      );
  });

  const checkForeignDeletion = (change: ClusterChange): void => {
    const { name, uid } = change.object.metadata;
    if (beginsDeletion(change) && controllerOf(change.object)?.name !== JOB && !deletedByOthers.has(uid))
      violated(
        'the operator deletes only its own objects',
        `${change.object.kind} ${name} (${uid}) was someone else's`,
      );
  };
  history.on(Services, namespace, checkForeignDeletion);
  history.on(Pods, namespace, (change) => {
    checkForeignDeletion(change);
    checkers
      .get(controllerOf(change.object)?.uid ?? '')
      ?.podChanged(change, deletedByOthers.has(change.object.metadata.uid));
  });
}
