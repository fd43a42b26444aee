import { nearest } from '@muster/controller-runtime';
import { allKinds } from '@muster/crd-schema';
import { hasStatus } from '@muster/kube-client';
import type { Context } from '../context.ts';
import { CommandError, ExitCode } from '../exit.ts';
import { someOf } from '../terminal/text.ts';
import { blindSpot, scopeOf, survey } from './survey.ts';
import { parseTarget, type Target } from './target.ts';
import { type JobWorkload, labelOf, type Workload, workloadOf } from './workload.ts';

const MOST_SUGGESTIONS = 3;

/** The one object that a command's arguments name: `name`, `kind/name` or `kind name`. */
export async function findWorkload(context: Context, words: readonly string[]): Promise<Workload> {
  const target = parseTarget(words);
  const { client, namespace } = context;
  const answers = await Promise.all(
    (target.kind ? [target.kind] : allKinds).map(async (kind) => {
      try {
        const object = await client.get(kind, { namespace, name: target.name });
        return object ? [workloadOf(kind, object)] : [];
      } catch (error) {
        if (hasStatus(error, 403) && !target.kind) return [];
        throw error;
      }
    }),
  );
  const [found, ...others] = answers.flat();
  if (!found) throw await notFound(context, target, namespace);
  if (others.length === 0) return found;
  const labels = [found, ...others].map(labelOf);
  throw new CommandError(`'${target.name}' is the name of ${someOf(labels, Infinity)}; say which`);
}

export async function findJob(context: Context, words: readonly string[]): Promise<JobWorkload> {
  const workload = await findWorkload(context, words);
  if (workload.type === 'job') return workload;
  throw new CommandError(`${labelOf(workload)} is a shuffle service, and this command is for training jobs`);
}

/** Looks at every kind, as the name may be right and the kind wrong. */
export async function notFound(
  { client }: Context,
  { kind, name = '' }: Target,
  namespace: string | undefined,
): Promise<CommandError> {
  const seen = await survey(client, allKinds, { namespace });
  const near = nearNames(
    name,
    seen.workloads.map(({ object }) => object.metadata.name),
  ).flatMap((each) => seen.workloads.filter(({ object }) => object.metadata.name === each).map(labelOf));
  const relevant = (kinds: typeof allKinds): typeof allKinds =>
    kinds.filter((each) => !kind || each === kind);
  const [listed, forbidden] = [relevant(seen.listed), relevant(seen.forbidden)];
  const unseen = blindSpot({ ...seen, listed, forbidden }, namespace);
  if (unseen && listed.length === 0) return new CommandError(`cannot look for '${name}': ${unseen}`);
  const missing = `no ${kind?.singular ?? 'job or shuffle service'} named '${name}' ${scopeOf(namespace)}`;
  return new CommandError(`${missing}${unseen ? ` (${unseen})` : ''}${didYouMean(near)}`, ExitCode.notFound);
}

/** The nearest first. */
export function nearNames(given: string, names: readonly string[]): string[] {
  const near: string[] = [];
  while (near.length < MOST_SUGGESTIONS) {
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
