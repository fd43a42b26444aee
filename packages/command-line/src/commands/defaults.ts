import type { Unreadable } from '@muster/diagnosis';
import { hasStatus, Namespaces } from '@muster/kube-client';
import { ignoredDefaultWarnings } from '@muster/manifests';
import type { Command } from 'commander';
import { scopeOf } from '../cluster/list-workloads.ts';
import type { Context } from '../context.ts';
import { readInstallation } from '../defaults/installation.ts';
import { defaultsReport, type ListedDefault, type NamespaceAnnotations } from '../defaults/report.ts';
import { readRuntimes } from '../defaults/runtimes.ts';
import { CommandError, ExitCode } from '../exit.ts';
import { examples, outputOption } from '../options.ts';
import { warnOfUnseen } from '../report/unseen.ts';
import type { DataFormat } from '../terminal/data.ts';
import { type Row, table } from '../terminal/table.ts';

const EXAMPLES = examples(
  ['defaults', 'See the defaults that a new job in this namespace would get'],
  ['defaults -A', "Check every namespace's"],
);

interface DefaultsFlags {
  readonly allNamespaces?: boolean;
  readonly headers: boolean;
  readonly output?: DataFormat;
}

interface ReadNamespaces {
  readonly namespaces: readonly NamespaceAnnotations[];
  /** The one namespace that was read, if not all were. */
  readonly only: string | undefined;
  readonly unseen: readonly Unreadable[];
}

export function addDefaultsCommand(program: Command, context: Context): void {
  program
    .command('defaults')
    .description('show the defaults that a new job would get, and where each comes from')
    .option('-A, --all-namespaces', 'show those of all namespaces')
    .option('--no-headers', 'leave out the header')
    .addOption(outputOption())
    .addHelpText('after', EXAMPLES)
    .action(async ({ allNamespaces, headers, output: format }: DefaultsFlags) => {
      const { output } = context;
      const [read, installation] = await Promise.all([
        allNamespaces ? readAll(context) : readOwn(context),
        readInstallation(context),
      ]);
      const { runtimes, unseen: unlisted } = await readRuntimes(context, read.only);
      const report = defaultsReport(read.namespaces, installation, runtimes);
      const unseen = [...read.unseen, ...report.unseen, ...unlisted];
      const rows = [
        ...(headers ? [['NAMESPACE', 'DEFAULT', 'FROM', 'VALUE']] : []),
        ...report.defaults.map(rowOf),
      ];
      if (format) output.data({ ...report, unseen }, format);
      else if (report.defaults.length > 0)
        output.print(table(rows.map((row) => row.slice(allNamespaces ? 0 : 1))));
      else output.note(`No defaults ${unseen.length > 0 ? 'were seen' : 'apply'} ${scopeOf(read.only)}.`);
      warnOfUnseen(output, unseen);
      for (const { name, ...metadata } of read.namespaces)
        for (const { path, message } of ignoredDefaultWarnings({ metadata }))
          output.warn(`Namespace ${name}: ${path} ${message}`);
      for (const { object, message } of report.problems) output.error(`${object}: ${message}`);
      if (report.problems.length > 0) context.exitCode = ExitCode.failed;
    });
}

async function readAll(context: Context): Promise<ReadNamespaces> {
  try {
    const all = await context.client.list(Namespaces);
    const namespaces = all.map(({ metadata: { name, annotations, labels } }) => ({
      name,
      annotations,
      labels,
    }));
    return { namespaces, only: undefined, unseen: [] };
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    const own = await readOwn(context);
    const others = { what: `namespaces other than ${own.only}`, why: 'you may not list namespaces' };
    return { ...own, unseen: [others, ...own.unseen] };
  }
}

async function readOwn({ client, namespace: name }: Context): Promise<ReadNamespaces> {
  try {
    const object = await client.get(Namespaces, { name });
    if (!object) throw new CommandError(`no namespace named '${name}'`, ExitCode.notFound);
    const { annotations, labels } = object.metadata;
    return { namespaces: [{ name, annotations, labels }], only: name, unseen: [] };
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    const unseen = [{ what: `the defaults of namespace ${name}`, why: 'you may not get that Namespace' }];
    return { namespaces: [{ name, annotations: undefined }], only: name, unseen };
  }
}

function rowOf({
  namespace,
  key,
  value,
  source,
  overrides,
  kinds,
  unusedBecause,
  runtime,
}: ListedDefault): Row {
  if (runtime) return [namespace, key, runtime, value];
  const remarks = [
    unusedBecause && `unused: ${unusedBecause}`,
    overrides !== undefined && "overrides the installation's",
    kinds && `for ${kinds.join(', ')}`,
  ].filter(Boolean);
  return [namespace, key, remarks.length > 0 ? `${source} (${remarks.join('; ')})` : source, value];
}
