import { allKinds, allKindVersions, trainerKinds } from '@muster/crd-schema';
import { Namespaces, Nodes } from '@muster/kube-client';
import { workloadKinds } from '@muster/manifests';
import type { Command, Option } from 'commander';
import { flagAwaitingValue, normalize } from '../argv.ts';
import { DEFAULT_KINDS, findVersions } from '../cluster/kinds.ts';
import { ALL_PODS, listReplicas } from '../cluster/pods.ts';
import { listWorkloads } from '../cluster/list-workloads.ts';
import { versionOf } from '../cluster/unserved.ts';
import type { Context } from '../context.ts';
import type { GlobalOptions } from '../options.ts';
import { SORT_COLUMNS } from '../report/sort.ts';

/** The first argument of a request for completions, in the protocol of kubectl and cobra. */
export const COMPLETE = '__complete';

/** Short, because the user's shell hangs until completion answers. */
const REQUEST_TIMEOUT_MS = 3000;

/** Each candidate may be followed by a tab and a description. */
type Candidates = readonly string[] | 'files';

/** Prints the completions of the last word. On any error it prints none, since a message would garble the prompt. */
export async function complete(program: Command, context: Context, argv: readonly string[]): Promise<void> {
  const last = argv.at(-1) ?? '';
  const [, flag, typed = last] = /^(-[^=]+)=(.*)$/s.exec(last) ?? [];
  const before = normalize([...argv.slice(0, -1), ...(flag ? [flag] : [])], program);
  const found = await candidates(program, context, before, typed).catch(() => []);
  context.output.print(
    found === 'files' ? [':0'] : [...new Set(found.filter((each) => each.startsWith(typed))), ':4'],
  );
}

async function candidates(
  program: Command,
  context: Context,
  before: readonly string[],
  typed: string,
): Promise<Candidates> {
  if (before.includes('--')) return [];
  const command = program.commands.find((each) => each.name() === before[0]) ?? program;
  const awaiting = flagAwaitingValue(before.at(-1), command);
  program.parseOptions(awaiting ? before.slice(0, -1) : [...before]);
  context.options = { ...program.opts<GlobalOptions>(), requestTimeout: REQUEST_TIMEOUT_MS };
  if (awaiting) return valuesOf(awaiting, context);
  if (typed.startsWith('-')) {
    return [...command.options, ...program.options].map(({ long, description }) => `${long}\t${description}`);
  }
  if (command === program) return program.commands.map((each) => `${each.name()}\t${each.description()}`);

  const given = before.filter(
    (word, at) => at > 0 && !word.startsWith('-') && !flagAwaitingValue(before[at - 1], command),
  );
  const [argument] = command.registeredArguments;
  if (argument?.argChoices) return argument.argChoices;
  switch (argument?.name()) {
    case 'name':
    case 'names':
      return namesFor(context, given[0], typed, argument?.name() === 'names');
    case 'kinds':
      return [
        ...allKindVersions.map((kind) =>
          allKinds.includes(kind) ? kind.singular : `${kind.singular}.${versionOf(kind)}`,
        ),
        ...trainerKinds.map(({ singular }) => singular),
      ];
    case 'node':
      return given.length > 0 ? [] : (await context.client.list(Nodes)).map(({ metadata }) => metadata.name);
    case 'pod': {
      const servers = await listReplicas(context, {
        namespace: context.namespace,
        labelSelector: ALL_PODS.shuffle,
      });
      return servers.map(({ metadata }) => metadata.name);
    }
    default:
      return [];
  }
}

async function valuesOf({ argChoices, long, flags }: Option, context: Context): Promise<Candidates> {
  if (argChoices) return argChoices;
  if (long === '--sort-by') return SORT_COLUMNS;
  if (long === '--namespace')
    return (await context.client.list(Namespaces)).map(({ metadata }) => metadata.name);
  return /file|path/.test(flags) ? 'files' : [];
}

async function namesFor(
  context: Context,
  first: string | undefined,
  typed: string,
  takesMany: boolean,
): Promise<string[]> {
  const prefix = typed.slice(0, typed.indexOf('/') + 1);
  const versions = findVersions(prefix ? prefix.slice(0, -1) : (first ?? ''));
  const [kind] = versions;
  if (!kind && (prefix || (first && !takesMany))) return [];
  const { workloads } = await listWorkloads(context.client, kind ? versions : workloadKinds, {
    namespace: context.namespace,
  });
  const names = workloads.map((each) => `${prefix}${each.object.metadata.name}\t${each.kind.kind}`);
  // Kinds are offered only once a letter has been typed, since they would otherwise crowd out the names.
  return kind || first || !typed ? names : [...names, ...DEFAULT_KINDS.map(({ singular }) => singular)];
}
