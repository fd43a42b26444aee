import type { Cluster } from '../cluster.ts';
import { eventually } from '../eventually.ts';
import { run } from '../process/run.ts';
import { appCommand } from './apps.ts';

interface Crd {
  readonly metadata: { readonly name: string };
  readonly status?: { readonly conditions?: readonly { type: string; status: string }[] | null };
}

export interface InstallCrdsOptions {
  /** For CRDs that are too large for the annotation that a client-side apply stores, as Kubeflow's and Uniffle's are. */
  readonly serverSide?: boolean;
}

/** What `kubectl muster crds` prints, without the three large CRDs that only TrainJobs need. */
export function renderCrds(): Promise<string> {
  return run([...appCommand('kubectl-muster'), 'crds', '--no-trainjob']);
}

/** Applies CRDs, ours unless others are given as YAML, and waits until they are served. */
export async function installCrds(
  { kubectl }: Pick<Cluster, 'kubectl'>,
  manifests?: string,
  { serverSide = false }: InstallCrdsOptions = {},
): Promise<void> {
  const applied = await kubectl(['apply', '--filename=-', '--output=name', `--server-side=${serverSide}`], {
    input: manifests ?? (await renderCrds()),
  });
  // `kubectl wait` fails on a CRD that has no conditions yet, and is slow because it waits for one CRD after another.
  await eventually('the CRDs to be established', async () => {
    const output = await kubectl(['get', '--output=json', ...applied.trim().split('\n')]);
    const found = JSON.parse(output) as Crd | { readonly items: readonly Crd[] };
    const pending = ('items' in found ? found.items : [found]).filter((crd) => !isEstablished(crd));
    if (pending.length > 0)
      throw new Error(`Not established: ${pending.map(({ metadata }) => metadata.name).join(', ')}`);
  });
}

function isEstablished({ status }: Crd): boolean {
  return status?.conditions?.some(({ type, status }) => type === 'Established' && status === 'True') ?? false;
}
