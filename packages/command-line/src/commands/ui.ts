import { type Command, InvalidArgumentError } from 'commander';
import type { Context } from '../context.ts';
import { CommandError } from '../exit.ts';
import { watchFleet } from '../fleet/watch-fleet.ts';
import { examples } from '../options.ts';
import { documentOf } from '../ui/document.ts';
import { createRoutes } from '../ui/routes.ts';
import { startServer } from '../ui/server.ts';

const EXAMPLES = examples(
  ['ui', "Follow this namespace's jobs in a browser"],
  ['ui -A --port 8080', 'Follow every namespace, on a port of your choice'],
);

interface UiOptions {
  readonly allNamespaces?: boolean;
  readonly port?: number;
}

export function addUiCommand(program: Command, context: Context): void {
  program
    .command('ui')
    .description('serve a read-only web page of the jobs and shuffle services, to this machine only')
    .option('-A, --all-namespaces', 'show every namespace')
    .option('--port <number>', 'listen on this port of 127.0.0.1 (default: a free one)', portNumber)
    .addHelpText('after', EXAMPLES)
    .action((options: UiOptions) => serve(context, options));
}

async function serve(context: Context, { allNamespaces, port = 0 }: UiOptions): Promise<void> {
  const { host, output, signal } = context;
  if (!host.webPage) throw new CommandError('this program was built without the web page');
  const document = documentOf(await host.webPage());
  const updates = watchFleet(context, { namespace: allNamespaces ? undefined : context.namespace });
  // The server starts only once the fleet has been read, so that bad credentials end the command with their error.
  const first = await updates.next();
  if (first.done) return;
  let fleet = first.value;
  const url = await startServer({ port, document, routes: createRoutes(context, () => fleet), signal });
  output.note(
    'Open this URL. Its token lets anyone on this machine read what the page shows. Ctrl-C stops it.',
  );
  output.print([url]);
  for await (const update of updates) fleet = update;
}

function portNumber(text: string): number {
  if (/^\d{1,5}$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError('Write a port from 1 to 65535, or 0 for a free one.');
}
