import { devNull } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type Cluster, findTool, run } from '@muster/local-cluster';
import type { ObjectMeta } from '@muster/kubernetes-api/meta/v1';
import { parseAllDocuments } from 'yaml';

export const CHART = fileURLToPath(new URL('..', import.meta.url));

type ClusterFiles = Pick<Cluster, 'kubeconfig' | 'directory'>;

export interface ChartOptions {
  /** `muster` by default. */
  readonly release?: string;
  /** `muster-system` by default. */
  readonly namespace?: string;
  readonly values?: object;
  /** More of Helm's flags, such as `--wait`. */
  readonly args?: readonly string[];
  /** The directory of another chart to template. */
  readonly chart?: string;
  /** Helm 4 by default. */
  readonly helm?: 'helm' | 'helm3';
}

export interface Manifest {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: ObjectMeta & { readonly name: string };
}

/** Runs Helm with its own HOME and KUBECONFIG, so that it reads none of the user's clusters, settings or plugins. */
async function helm(
  target: ClusterFiles | undefined,
  command: string[],
  options: ChartOptions,
): Promise<string> {
  const { namespace = 'muster-system', values, args = [] } = options;
  const env = {
    HOME: target ? join(target.directory, 'helm') : join(CHART, 'no-home'),
    KUBECONFIG: target?.kubeconfig ?? devNull,
  };
  const flags = [`--namespace=${namespace}`, ...(values ? ['--values=-'] : []), ...args];
  return run([await findTool(options.helm ?? 'helm'), ...command, ...flags], {
    env,
    input: JSON.stringify(values ?? {}),
  });
}

const releaseOf = ({ release = 'muster' }: ChartOptions) => release;

/** What `helm template` prints. If the chart refuses the values, this rejects with Helm's error message. */
export function templateChart(options: ChartOptions = {}): Promise<string> {
  return helm(
    undefined,
    ['template', releaseOf(options), options.chart ?? CHART, '--kube-version=1.30.0'],
    options,
  );
}

/** The chart's objects, as they would be on an empty cluster. */
export async function renderChart(options: ChartOptions = {}): Promise<Manifest[]> {
  return parseAllDocuments(await templateChart(options)).flatMap((each) => (each.toJS() as Manifest) ?? []);
}

/** Installs this checkout's chart, or upgrades the release to exactly these values. Resolves to Helm's notes. */
export function installChart(cluster: ClusterFiles, options: ChartOptions = {}): Promise<string> {
  const flags = ['--install', '--create-namespace', '--reset-values'];
  return helm(cluster, ['upgrade', releaseOf(options), CHART, ...flags], options);
}

export function uninstallChart(
  cluster: ClusterFiles,
  options: Omit<ChartOptions, 'values'> = {},
): Promise<string> {
  return helm(cluster, ['uninstall', releaseOf(options)], options);
}
