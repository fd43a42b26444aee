import type { ClusterChange } from '@muster/controller-runtime/sandbox';
import { TrainJob, type TrainJobObject } from '@muster/crd-schema';
import { ConfigMaps, Pods, Services } from '@muster/kube-client';
import { controllerOf } from '@muster/labels';
import type { TestEnv } from '../env/env.ts';
import { beginsDeletion, isChangeOf } from '../env/history.ts';
import type { Processes } from '../env/processes.ts';
import { JOB } from '../training/jobs.ts';
import { checkConditions } from './check-conditions.ts';
import { TrainJobChecker } from './job-checker.ts';
import { finalCondition, SNAPSHOT } from './layout.ts';

/** Checks every change in one namespace. */
export function checkTrainJobRules(env: TestEnv, namespace: string, processes: Processes): void {
  const { history, deletedByOthers } = env;
  const violated: TestEnv['violated'] = (rule, detail) => env.violated(rule, `in ${namespace}, ${detail}`);
  /** By the job's uid. */
  const checkers = new Map<string, TrainJobChecker>();
  /** A restore of etcd may undo the end of a job that the operator then deletes for its time to live. */
  const finished = new Set<string>();

  const checkJob = ({ object: job, before, after }: ClusterChange<TrainJobObject>): void => {
    const { uid, annotations } = job.metadata;
    if (finalCondition(job)) finished.add(uid);
    if (!before) checkers.set(uid, new TrainJobChecker({ ...env, violated }, processes, job));
    if (before && after) checkConditions({ ...env, violated }, job, before);
    if (after) return checkers.get(uid)?.jobChanged(job);
    checkers.delete(uid);
    if (!deletedByOthers.has(uid) && !(finished.has(uid) && annotations?.['muster/ttl-after-finished']))
      violated(
        'the operator deletes only its own objects',
        `job ${uid} was deleted before its time to live had passed`,
      );
  };

  history.follow((change) => {
    const { kind, metadata } = change.object;
    if (metadata.namespace !== namespace) return;
    const owner = controllerOf(change.object);
    const isForeign = (kind === Pods.kind || kind === Services.kind) && owner?.name !== JOB;
    if (isForeign && beginsDeletion(change) && !deletedByOthers.has(metadata.uid))
      violated(
        'the operator deletes only its own objects',
        `${kind} ${metadata.name} (${metadata.uid}) was someone else's`,
      );

    const checker = checkers.get(owner?.uid ?? '');
    if (isChangeOf(Pods, change)) checker?.podChanged(change);
    else if (isChangeOf(ConfigMaps, change) && metadata.name === SNAPSHOT) checker?.snapshotChanged(change);
    else if (isChangeOf(TrainJob, change)) checkJob(change);
  });
  // An operator that lives through a restore acts on changes that are no longer in the history. So the rules that are
  // about a job's history end there for that job. Those about single changes, processes and the desired state go on.
  history.onRestore(() => checkers.clear());
}
