import type { ServerVersion } from '@muster/kube-client';
import type { Deployment } from '@muster/kubernetes-api/apps/v1';
import type { Command } from 'commander';
import type { Context } from '../context.ts';
import { explain } from '../explain.ts';
import { findOperators } from '../operators.ts';
import { examples, outputOption } from '../options.ts';
import type { DataFormat } from '../terminal/data.ts';
import { type Row, table } from '../terminal/table.ts';

const EXAMPLES = examples(
  ['version', 'See the versions of the plugin, the operators and Kubernetes'],
  ['version --client -o json', "Get the plugin's alone, with no cluster"],
);

/** People run `version` when something is wrong, so it does not wait as long for the cluster as other commands do. */
const REQUEST_TIMEOUT_MS = 5000;

interface OperatorVersion {
  readonly namespace: string | undefined;
  readonly name: string | undefined;
  readonly version: string | undefined;
  readonly image: string | undefined;
}

interface ClusterVersions {
  readonly serverVersion?: ServerVersion;
  readonly operators?: readonly OperatorVersion[];
  readonly unseen?: readonly { readonly what: string; readonly why: string }[];
}

export function addVersionCommand(program: Command, context: Context): void {
  program
    .command('version')
    .description('print the versions of the plugin, the operators and the API server')
    .option('--client', "only the plugin's; needs no cluster")
    .addOption(outputOption())
    .addHelpText('after', EXAMPLES)
    .action(async (flags: { client?: boolean; output?: DataFormat }) => {
      const { host, output } = context;
      context.options = { requestTimeout: REQUEST_TIMEOUT_MS, ...context.options };
      const versions = flags.client ? {} : await clusterVersions(context);
      const { serverVersion, operators = [], unseen = [] } = versions;
      const rows: Row[] = [
        ['kubectl muster', host.version],
        ...operators.map(({ namespace, name, version = '?', image = '' }) => [
          `${namespace}/${name}`,
          version,
          image,
        ]),
        ...(serverVersion ? [['Kubernetes', serverVersion.gitVersion]] : []),
      ];
      if (flags.output)
        output.data({ clientVersion: { gitVersion: host.version }, ...versions }, flags.output);
      else output.print(table(rows));
      for (const { what, why } of unseen) output.warn(`could not see ${what}: ${why}`);
    });
}

async function clusterVersions(context: Context): Promise<ClusterVersions> {
  let serverVersion: ServerVersion | undefined;
  try {
    serverVersion = await context.client.serverVersion();
    return { serverVersion, ...(await operatorVersions(context)) };
  } catch (error) {
    const what = serverVersion ? 'the operators' : 'the API server or the operators';
    return { serverVersion, operators: [], unseen: [{ what, why: explain(error) }] };
  }
}

async function operatorVersions(context: Context): Promise<ClusterVersions> {
  const { deployments, whyNone, isForbidden } = await findOperators(context);
  const hint = isForbidden ? '; if you may in theirs, name it with -n' : '';
  return {
    operators: deployments.map(versionOf),
    unseen: whyNone ? [{ what: 'the operators', why: whyNone + hint }] : [],
  };
}

/** The image's tag comes before the chart's version label, since the chart's values can choose another image. */
function versionOf({ metadata = {}, spec }: Deployment): OperatorVersion {
  const { namespace, name, labels } = metadata;
  const image = spec?.template.spec?.containers[0]?.image;
  const tag = /:([\w.-]+)$/.exec(image?.split('@')[0] ?? '')?.[1];
  return { namespace, name, version: tag ?? labels?.['app.kubernetes.io/version'], image };
}
