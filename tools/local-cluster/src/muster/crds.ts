import type { Cluster } from '../cluster.ts';
import { run } from '../process/run.ts';
import { appCommand } from './apps.ts';

interface CrdList {
  readonly items: readonly {
    readonly status?: { readonly conditions?: readonly { type: string; status: string }[] | null };
  }[];
}

/** What `kubectl muster crds` prints. */
export function renderCrds(): Promise<string> {
  return run([...appCommand('kubectl-muster'), 'crds']);
}

/** Applies CRDs, ours unless others are given as YAML, and waits until they are served. */
export async function installCrds({ kubectl }: Pick<Cluster, 'kubectl'>, manifests?: string): Promise<void> {
  const applied = await kubectl(['apply', '--filename=-', '--output=name'], {
    input: manifests ?? (await renderCrds()),
  });
  // `kubectl wait` fails on a CRD that has no conditions yet, and takes its time over each one.
  for (let tries = 0; tries < 100; tries++) {
    const found = JSON.parse(await kubectl(['get', '--output=json', ...applied.trim().split('\n')])) as
      CrdList | CrdList['items'][number];
    const established = ('items' in found ? found.items : [found]).every((crd) =>
      crd.status?.conditions?.some(({ type, status }) => type === 'Established' && status === 'True'),
    );
    if (established) return;
  }
  throw new Error(`These were not established:\n${applied}`);
}
