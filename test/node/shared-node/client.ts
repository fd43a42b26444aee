import { once } from 'node:events';
import { createConnection, type Socket } from 'node:net';
import { afterAll, beforeAll } from '@jest/globals';
import { connect, type Connection, Namespaces, ServiceAccounts } from '@muster/kube-client';
import { eventually } from '@muster/local-cluster';
import { type Answer, type NodeFacts, type NodeMethods, onMessage, sendMessage } from './protocol.ts';

export type SharedNode = NodeFacts & NodeMethods;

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
  let socket: Socket | undefined;
  beforeAll(async () => {
    const path = process.env.MUSTER_SHARED_NODE;
    if (!path) throw new Error('There is no shared node. Run this file with: npm run test:node -- FILE');
    await once((socket = createConnection(path)), 'connect');
    const methods = remoteMethods(socket);
    env.node = { ...(await methods.facts()), ...methods };
    env.client = connect({ kubeconfig: env.node.kubeconfig });
    await env.createNamespace(namespace);
  });
  afterAll(async () => {
    try {
      await cleanUp?.();
    } finally {
      env.client?.close();
      socket?.destroy();
    }
  });
  return env;
}

function remoteMethods(socket: Socket): NodeMethods {
  const pending = new Map<number, (answer: Answer) => void>();
  let lastId = 0;
  onMessage<Answer>(socket, (answer) => pending.get(answer.id)?.(answer));
  socket.on('end', () =>
    pending.forEach((resolve, id) => resolve({ id, error: 'The shared node has gone' })),
  );

  function remote<Name extends keyof NodeMethods>(method: Name): NodeMethods[Name] {
    const call = async (...args: unknown[]) => {
      const id = ++lastId;
      // JSON would turn an argument that was left out into null.
      const given = args.slice(0, args.findLastIndex((arg) => arg !== undefined) + 1);
      const { result, error } = await new Promise<Answer>((resolve) => {
        pending.set(id, resolve);
        sendMessage(socket, { id, method, args: given });
      });
      pending.delete(id);
      if (error !== undefined) throw new Error(error);
      return result;
    };
    return call as NodeMethods[Name];
  }

  return {
    facts: remote('facts'),
    kubectl: remote('kubectl'),
    kubeconfigFor: remote('kubeconfigFor'),
    provideImages: remote('provideImages'),
    provideCustomImage: remote('provideCustomImage'),
    share: remote('share'),
    exec: remote('exec'),
    addNode: remote('addNode'),
    webhookLogs: remote('webhookLogs'),
    lock: remote('lock'),
  };
}
