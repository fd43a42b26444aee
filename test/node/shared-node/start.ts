import { installCrds, type Operator, startNode, startOperator, startWebhook } from '@muster/local-cluster';
import { addExtraNode } from './extra-node.ts';
import type { NodeMethods } from './protocol.ts';
import { createShuffleUsers } from './rbac.ts';

export interface RunningNode {
  readonly methods: NodeMethods;
  stop(): Promise<void>;
}

/** Starts a node with the CRDs, a training operator for every namespace, and the webhook. */
export async function startSharedNode(): Promise<RunningNode> {
  const node = await startNode();
  const programs: Operator[] = [];
  const stop = async () => {
    await Promise.all(programs.map((program) => program.kill()));
    await node.stop();
  };
  try {
    const [users] = await Promise.all([createShuffleUsers(node), installCrds(node)]);
    const track = (program: Operator) => (programs.push(program), program);
    const [webhook] = await Promise.all([
      startWebhook(node, { kubeconfig: users.webhook }).then(track),
      startOperator(node).then(track),
    ]);

    const { kubeconfig, directory, kubectlPath, pid } = node;
    const { kubectl, kubeconfigFor, provideImages, provideCustomImage, share, exec } = node;
    const extraNodes = new Map<string, Promise<void>>();
    const methods: NodeMethods = {
      ...{ kubectl, kubeconfigFor, provideImages, provideCustomImage, share, exec },
      facts: async () => ({
        kubeconfig,
        directory,
        kubectlPath,
        pid,
        shuffleOperatorKubeconfig: users.operator,
      }),
      webhookLogs: async () => webhook.logs(),
      async addNode(name) {
        if (!extraNodes.has(name)) extraNodes.set(name, addExtraNode(node, name, extraNodes.size + 1));
        await extraNodes.get(name);
      },
    };
    return { methods, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
