import { type KubeObject, Pods, type Resource, type Stored } from '@muster/kube-client';
import { controllerOf } from '@muster/labels';
import type { TestEnv } from '../env/env.ts';
import type { FaultyNode } from '../env/node.ts';
import type { Process } from '../env/processes.ts';
import { JOB, recordOf } from './jobs.ts';
import { isMislabelled } from './pod-history.ts';

const describe = ({ pod: { metadata }, attempt }: Process): string =>
  `attempt ${attempt} in ${metadata.name} (${metadata.uid})`;

const ownerOf = ({ pod }: Process): string | undefined => controllerOf(pod)?.uid;

export interface ProcessOwner<T extends KubeObject> {
  readonly resource: Resource<T>;
  /** The pods whose failures end an attempt. A suspension or scaling removes a replica without looking at how it ended. */
  staying(job: Stored<T>): readonly string[];
}

/** Checks the rules about a job's processes, which the kubelet knows of and the API server does not. */
export function checkProcesses<T extends KubeObject>(
  env: TestEnv,
  { resource, staying }: ProcessOwner<T>,
  namespace: string,
  node: FaultyNode,
): void {
  const { history, deletedByOthers, count } = env;
  /** Those that no operator can wait for. */
  const unseen = new WeakSet<Process>();
  /** The last process of each replica that failed under a wrapper, by the pod's name. */
  const failed = new Map<string, Process>();

  // A force-deleted pod is gone before its processes are. The operator itself may do that only on a lost node.
  const isForceDeleted = ({ pod: { metadata } }: Process): boolean =>
    history.get(Pods, namespace, metadata.name)?.metadata.uid !== metadata.uid &&
    (deletedByOthers.has(metadata.uid) || node.outages.length > 0);

  const checkOverlap = (job: Stored<KubeObject>, started: Process): void => {
    for (const other of node.processes.live) {
      if (ownerOf(other) !== job.metadata.uid || !hasRestartBetween(job, started, other)) continue;
      if (unseen.has(other) || unseen.has(started)) continue;
      if (isForceDeleted(other)) count('processes that outlived a force-deleted pod');
      else
        env.violated(
          'two attempts never overlap',
          `in ${namespace}, ${describe(started)} started while ${describe(other)} lived`,
        );
    }
  };

  const checkRerun = (started: Process): void => {
    const last = failed.get(started.pod.metadata.name);
    // The operator cannot know of a failure whose pod someone removed first.
    if (!last || ownerOf(last) !== ownerOf(started) || deletedByOthers.has(last.pod.metadata.uid)) return;
    if (last.attempt === started.attempt && !unseen.has(last))
      env.violated(
        'a failed attempt never reruns',
        `in ${namespace}, ${describe(started)} started after ${describe(last)} had failed`,
      );
  };

  node.processes.follow({
    started(process) {
      const job = history.get(resource, namespace, JOB);
      if (isMislabelled(process.pod)) unseen.add(process);
      if (!job || job.metadata.uid !== ownerOf(process)) return;
      checkOverlap(job, process);
      checkRerun(process);
    },
    exited(process, outcome) {
      const job = history.get(resource, namespace, JOB);
      if (outcome === 'failed' && job && staying(job).includes(process.pod.metadata.name))
        failed.set(process.pod.metadata.name, process);
    },
  });

  history.on(resource, namespace, ({ object: job }) => {
    for (const name of failed.keys()) if (!staying(job).includes(name)) failed.delete(name);
  });

  // After a restore the numbers of attempts are used again, and pods are gone that nobody has deleted.
  history.onRestore(() => {
    failed.clear();
    for (const process of node.processes.live) unseen.add(process);
  });
}

/** Pods that are replaced singly also get higher numbers, and rightly run beside the others. */
function hasRestartBetween(job: Stored<KubeObject>, ...processes: [Process, Process]): boolean {
  const attempts = processes.map(({ attempt }) => attempt);
  return (recordOf(job).history ?? []).some(
    ({ scope, attempt }) =>
      scope === 'job' && Math.min(...attempts) <= attempt && attempt < Math.max(...attempts),
  );
}
