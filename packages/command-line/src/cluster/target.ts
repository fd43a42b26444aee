import { MPIJobV2beta1, RemoteShuffleService, trainingKinds, TrainJob } from '@muster/crd-schema';
import { hasStatus, Pods, type Stored } from '@muster/kube-client';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import { controllerOf, mpiJobOfLauncher } from '@muster/labels';
import { workloadKinds } from '@muster/manifests';
import { findWorkload, lookUpWorkload, notFound } from './find.ts';
import { listWorkloads } from './list-workloads.ts';
import { replicaNamed } from './pod-names.ts';
import { belongsTo } from './pods.ts';
import { parseRef } from './refs.ts';
import type { ReplicaRef } from './replica-filter.ts';
import { replicaOf } from './replica.ts';
import { withRuntime } from './runtimes.ts';
import { trainJobOf, type Workload } from './workload.ts';
import type { Context } from '../context.ts';
import { CommandError, ExitCode } from '../exit.ts';
import { warnOfUnseen } from '../report/unseen.ts';

/** What the arguments of `logs` and `exec` name: a whole workload, or one of its pods. */
export interface Target {
  readonly workload: Workload;
  /** The pod may be gone. */
  readonly pod?: ReplicaRef & { readonly name: string };
}

/** A bare name is a pod's only if no job or shuffle service has it. */
export async function findTarget(context: Context, words: readonly string[]): Promise<Target> {
  const target = await lookUpTarget(context, words);
  warnOfUnseen(context.output, trainJobOf(target.workload)?.unseen ?? []);
  return target;
}

async function lookUpTarget(context: Context, words: readonly string[]): Promise<Target> {
  const podName = /^(?:po|pods?)\/([^/]+)$/i.exec(words.join('/'))?.[1];
  if (podName) {
    const target = await findPod(context, podName);
    if (target) return target;
    throw new CommandError(`no pod named '${podName}' in namespace ${context.namespace}`, ExitCode.notFound);
  }
  const ref = parseRef(words);
  if (ref.kind) return { workload: await findWorkload(context, words) };
  const workload = await lookUpWorkload(context, ref);
  const target = workload
    ? { workload: await withRuntime(context, workload) }
    : await findPod(context, ref.name);
  if (!target) throw await notFound(context, ref, context.namespace);
  return target;
}

async function findPod(context: Context, name: string): Promise<Target | undefined> {
  const { client, namespace } = context;
  const pod = await client.get(Pods, { namespace, name }).catch((error: unknown) => {
    // The name alone may still show whose replica it is, and a kept log needs no permission on pods.
    if (!hasStatus(error, 403)) throw error;
  });
  if (pod) return targetOf(context, pod);
  const { workloads } = await listWorkloads(client, workloadKinds, { namespace });
  const owner = workloads.find((each) => each.type === 'job' && replicaNamed(each, name));
  const workload = owner && (await withRuntime(context, owner));
  const replica = workload?.type === 'job' && replicaNamed(workload, name);
  return replica ? { workload, pod: { ...replica, name } } : undefined;
}

async function targetOf(context: Context, pod: Stored<Pod>): Promise<Target> {
  const { name, namespace } = pod.metadata;
  const replica = replicaOf(pod);
  const { owner, type, index } = replica;
  const controller = controllerOf(pod);
  const jobKind = [...trainingKinds, TrainJob].find(({ kind }) => kind === controller?.kind);
  const ref =
    controller && jobKind
      ? { kind: jobKind, name: controller.name }
      : {
          kind: mpiJobOfLauncher(pod) ? MPIJobV2beta1 : RemoteShuffleService,
          name: owner.split('/')[1] ?? '',
        };
  const workload = ref.name ? await lookUpWorkload(context, ref) : undefined;
  if (workload && belongsTo(workload, replica))
    return { workload: await withRuntime(context, workload), pod: { name, type, index } };
  throw new CommandError(
    `pod/${name} belongs to no job or shuffle service; use kubectl itself, as in 'kubectl logs ${name} -n ${namespace}'`,
  );
}
