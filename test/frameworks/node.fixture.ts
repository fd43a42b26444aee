import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, jest } from '@jest/globals';
import {
  installCrds,
  type NodeCluster,
  type NodeOptions,
  type Operator,
  startNode,
  startOperator,
} from '@muster/local-cluster';

export const examplePath = (name: string): string =>
  fileURLToPath(new URL(`../../docs/examples/${name}`, import.meta.url));

interface NodeSettings extends NodeOptions {
  /** As YAML. By default, what `kubectl muster crds` prints. */
  readonly crds?: string;
}

/** Gives a file a node of its own, with the training operator. `node` is set once `beforeAll` has run. */
export function useNode({ crds, ...options }: NodeSettings = {}): { node: NodeCluster } {
  const env = {} as { node: NodeCluster };
  let operator: Operator | undefined;
  // The first run installs each framework.
  jest.setTimeout(1_200_000);
  beforeAll(async () => {
    env.node = await startNode(options);
    await installCrds(env.node, crds);
    operator = await startOperator(env.node);
  });
  afterAll(async () => {
    await operator?.kill();
    await env.node?.stop();
  });
  return env;
}
