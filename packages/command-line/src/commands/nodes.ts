import type { Command } from 'commander';
import { scopeOf } from '../cluster/list-workloads.ts';
import type { Context } from '../context.ts';
import { nodeLines, nodesTable } from '../nodes/lines.ts';
import { readNode, readNodes } from '../nodes/read.ts';
import { examples, outputOption } from '../options.ts';
import { warnOfUnseen } from '../report/unseen.ts';
import type { DataFormat } from '../terminal/data.ts';

const EXAMPLES = examples(
  ['nodes', 'Find the nodes on which the most jobs have failed first'],
  ['nodes gpu-17', "See one node's failures, and what draining it would do"],
  [
    'nodes gpu-17 -o json | jq \'.drain[] | select(.outcome == "Fail")\'',
    'List the jobs that a drain would end',
  ],
);

interface NodesFlags {
  readonly allNamespaces?: boolean;
  readonly all?: boolean;
  readonly headers: boolean;
  readonly output?: DataFormat;
}

export function addNodesCommand(program: Command, context: Context): void {
  program
    .command('nodes')
    .description('rank nodes by the jobs that failed first on them, or say what draining one would do')
    .argument('[node]', 'the node to look at')
    .option('-A, --all-namespaces', 'count the jobs of all namespaces; this is the default without -n')
    .option('--all', 'also list nodes that run a job or shuffle server, and have no failures')
    .option('--no-headers', 'leave out the header')
    .addOption(outputOption())
    .addHelpText('after', EXAMPLES)
    .action(async (word: string | undefined, flags: NodesFlags) => {
      // A node serves every namespace, so the context's namespace alone would hide most of what a drain does.
      const namespace = flags.allNamespaces ? undefined : context.options.namespace || undefined;
      if (word === undefined) await printRanking(context, namespace, flags);
      else await printNode(context, namespace, word.replace(/^(nodes?|no)\//i, ''), flags);
    });
}

async function printRanking(
  context: Context,
  namespace: string | undefined,
  flags: NodesFlags,
): Promise<void> {
  const { output } = context;
  const report = await readNodes(context, namespace);
  const nodes = report.nodes.filter(({ failures }) => flags.all || failures > 0);
  warnOfUnseen(output, report.unseen);
  if (flags.output) return output.data({ ...report, nodes }, flags.output);
  if (nodes.length > 0) output.print(nodesTable(nodes, context.now(), flags.headers));
  const scope = `that still exist ${scopeOf(report.namespace)}`;
  output.note(
    nodes.length > 0
      ? `Counted from the jobs ${scope}.`
      : `No failure of the jobs ${scope} counts against a node.`,
  );
}

async function printNode(
  context: Context,
  namespace: string | undefined,
  name: string,
  flags: NodesFlags,
): Promise<void> {
  const { output } = context;
  const report = await readNode(context, namespace, name);
  warnOfUnseen(output, report.unseen);
  if (flags.output) output.data(report, flags.output);
  else output.print(nodeLines(report, { now: context.now(), width: output.width }));
}
