import { type Probe, slowStart } from '@muster/controller-runtime';
import { defineResource } from '@muster/kube-client';
import type { Node } from '@muster/kubernetes-api/core/v1';

const Nodes = defineResource<Node>('v1', 'Node', 'nodes', 'Cluster');

/** A Node that has been deleted is past any grace. */
export const LONG_AGO = '1970-01-01T00:00:01Z';

export interface NodeHealth {
  /** Since when each unreachable node has been so. */
  readonly lost: ReadonlyMap<string, string>;
  readonly problem?: string | undefined;
}

/** Nodes are read by name rather than watched, so that the cost follows the jobs that ask and not the cluster's size. */
export const nodeProbe: Probe<readonly string[], NodeHealth> = {
  async read(names, { client, signal }) {
    const lost = new Map<string, string>();
    let problem: string | undefined;
    const look = async (name: string): Promise<boolean> => {
      try {
        const node = await client.get(Nodes, { name }, { signal });
        const since = node ? unreachableSince(node) : LONG_AGO;
        if (since) lost.set(name, since);
      } catch (error) {
        problem ??= (error as Error).message;
      }
      return problem === undefined;
    };
    await slowStart(names, look, { widest: 8, failures: 1 });
    return { lost, problem };
  },
};

/** A node that reports itself as not ready still has a kubelet, which will end its pods in good order. */
function unreachableSince({ spec, status }: Node): string | undefined {
  const ready = status?.conditions?.find(({ type }) => type === 'Ready');
  const taint = spec?.taints?.find(
    ({ key, timeAdded }) => key === 'node.kubernetes.io/unreachable' && timeAdded,
  );
  return (ready?.status === 'Unknown' ? ready.lastTransitionTime : undefined) ?? taint?.timeAdded;
}
