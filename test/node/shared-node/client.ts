import { afterAll, beforeAll } from '@jest/globals';
import { connect, type Connection, Namespaces, ServiceAccounts } from '@muster/kube-client';
import { acquireLock, callClusterOwner, eventually } from '@muster/local-cluster';
import type { NodeFacts, NodeMethods } from './protocol.ts';

export type SharedNode = NodeFacts & NodeMethods;

const remote = <Name extends keyof NodeMethods>(name: Name) =>
  ((...args: unknown[]) => callClusterOwner(name, ...args)) as NodeMethods[Name];

const METHODS: NodeMethods = {
  facts: remote('facts'),
  kubectl: remote('kubectl'),
  kubeconfigFor: remote('kubeconfigFor'),
  provideImages: remote('provideImages'),
  provideCustomImage: remote('provideCustomImage'),
  share: remote('share'),
  exec: remote('exec'),
  addNode: remote('addNode'),
  webhookLogs: remote('webhookLogs'),
};

/** One file's access to the shared node. `node` and `client` are set once `beforeAll` has run. */
export class TestEnv {
  node!: SharedNode;
  /** Acts as the administrator. */
  client!: Connection;
  readonly namespace: string;

  constructor(namespace: string) {
    this.namespace = namespace;
  }

  kubectl(...args: string[]): Promise<string> {
    return this.node.kubectl([`--namespace=${this.namespace}`, ...args]);
  }

  /** Resolves once pods can be created in it, for which they need its default ServiceAccount. */
  async createNamespace(name: string): Promise<void> {
    await this.client.create(Namespaces, { metadata: { name } });
    await eventually(`the default ServiceAccount of ${name}`, () =>
      this.client.get(ServiceAccounts, { namespace: name, name: 'default' }).then((account) => {
        if (!account) throw new Error('It does not exist');
      }),
    );
  }
}

/**
 * Gives the tests of one `describeOnNode` the node that files share, and creates a namespace for them. The node has the
 * CRDs, a training operator for every namespace, and the webhook. Other files use it at the same time, so change nothing
 * outside your own namespaces. `cleanUp` runs after the tests, while the node can still be reached.
 */
export function useSharedNode(namespace: string, cleanUp?: () => Promise<unknown>): TestEnv {
  const env = new TestEnv(namespace);
  let unlock: (() => void) | undefined;
  beforeAll(async () => {
    // The node is kept running for as long as any file holds a lock.
    unlock = await acquireLock(`namespace ${namespace}`);
    env.node = { ...(await METHODS.facts()), ...METHODS };
    env.client = connect({ kubeconfig: env.node.kubeconfig });
    await env.createNamespace(namespace);
  });
  afterAll(async () => {
    try {
      await cleanUp?.();
    } finally {
      env.client?.close();
      unlock?.();
    }
  });
  return env;
}
