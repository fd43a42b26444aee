import { nearest } from '@muster/controller-runtime';
import { hasStatus } from '@muster/kube-client';
import { workloadKinds } from '@muster/manifests';
import type { Context } from '../context.ts';
import { CommandError, ExitCode } from '../exit.ts';
import { someOf } from '../terminal/text.ts';
import { listingProblem, scopeOf, listWorkloads } from './list-workloads.ts';
import { replicaNamed } from './pod-names.ts';
import { kindsOf, parseRef, type WorkloadRef } from './refs.ts';
import { withRuntime } from './runtimes.ts';
import { type JobWorkload, labelOf, type Workload, workloadOf } from './workload.ts';

const MAX_SUGGESTIONS = 3;

/** The one object that a command's arguments name: `name`, `kind/name` or `kind name`. */
export async function findWorkload(context: Context, words: readonly string[]): Promise<Workload> {
  const ref = parseRef(words);
  const found = await lookUpWorkload(context, ref);
  if (!found) throw await notFound(context, ref, context.namespace);
  return withRuntime(context, found);
}

/** Gives `undefined` if there is no such object among the kinds that the user may get. It reads no runtime. */
export async function lookUpWorkload(
  { client, namespace }: Context,
  ref: WorkloadRef & { readonly name: string },
): Promise<Workload | undefined> {
  const answers = await Promise.all(
    kindsOf([ref]).map(async (kind) => {
      try {
        const object = await client.get(kind, { namespace, name: ref.name });
        return object ? [workloadOf(kind, object)] : [];
      } catch (error) {
        if (hasStatus(error, 403) && !ref.kind) return [];
        throw error;
      }
    }),
  );
  const [found, ...rest] = answers.flat();
  // If a CRD serves two versions, both give the same object.
  const others = rest.filter(({ kind }) => kind.kind !== found?.kind.kind);
  if (!found || others.length === 0) return found;
  const labels = [found, ...others].map(labelOf);
  throw new CommandError(`'${ref.name}' is the name of ${someOf(labels, Infinity)}; say which`);
}

export async function findJob(context: Context, words: readonly string[]): Promise<JobWorkload> {
  const workload = await findWorkload(context, words);
  if (workload.type === 'job') return workload;
  throw new CommandError(`${labelOf(workload)} is a shuffle service, and this command is for training jobs`);
}

/**
 * The error for a name that was not found. It suggests similar names from every kind, since the user may have the
 * name right and the kind wrong.
 */
export async function notFound(
  { client }: Context,
  ref: WorkloadRef,
  namespace: string | undefined,
): Promise<CommandError> {
  const { kind, name = '' } = ref;
  const workloadList = await listWorkloads(client, workloadKinds, { namespace });
  const near = nearNames(
    name,
    workloadList.workloads.map(({ object }) => object.metadata.name),
  ).flatMap((each) =>
    workloadList.workloads.filter(({ object }) => object.metadata.name === each).map(labelOf),
  );
  const relevant = (which: 'listed' | 'forbidden' | 'unserved') =>
    kindsOf([ref]).filter((each) => workloadList[which].includes(each));
  const [listed, forbidden, unserved] = [relevant('listed'), relevant('forbidden'), relevant('unserved')];
  const problem = await listingProblem(client, { ...workloadList, listed, forbidden, unserved }, namespace);
  if (problem && listed.length === 0) return new CommandError(`cannot look for '${name}': ${problem}`);
  const owner = workloadList.workloads.find((each) => each.type === 'job' && replicaNamed(each, name));
  const hint = owner ? `; that is a pod of ${labelOf(owner)}` : didYouMean(near);
  const missing = `no ${kind?.singular ?? 'job or shuffle service'} named '${name}' ${scopeOf(namespace)}`;
  return new CommandError(`${missing}${problem ? ` (${problem})` : ''}${hint}`, ExitCode.notFound);
}

export function isNotFound(error: unknown): error is CommandError {
  return error instanceof CommandError && error.exitCode === ExitCode.notFound;
}

/** The names most similar to `given`, the nearest first. */
export function nearNames(given: string, names: readonly string[]): string[] {
  const near: string[] = [];
  while (near.length < MAX_SUGGESTIONS) {
    const next = nearest(
      given,
      names.filter((name) => !near.includes(name)),
    );
    if (next === undefined) break;
    near.push(next);
  }
  return near;
}

export function didYouMean(names: readonly string[]): string {
  return names.length > 0 ? `; did you mean ${[...new Set(names)].join(' or ')}?` : '';
}
