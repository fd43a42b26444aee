import { beforeAll, expect } from '@jest/globals';
import type { Connection } from '@muster/kube-client';
import { acquireLock, type Operator, startOperator } from '@muster/local-cluster';
import { type Network, networkOf, standIn, type Uniffle } from '@muster/uniffle-stand-in';
import { type SharedNode, type TestEnv, useSharedNode } from '../shared-node/client.ts';

export const Image = { old: 'uniffle:old', new: 'uniffle:new', bad: 'uniffle:bad' } as const;

/** Shuffle pods run on this Node, apart from the pods of other files. */
export const SHUFFLE_NODE = 'node2';

/** The shared node with Uniffle's images and a Node for shuffle pods, for the tests of one `describeOnNode`. */
export class ShuffleTestEnv {
  network!: Network;
  readonly uniffle: Uniffle;
  /** The namespaces that this file's tests have created. */
  readonly namespaces = new Set<string>();
  readonly #shared: TestEnv;
  readonly #ended = new AbortController();
  readonly #operators: Operator[] = [];
  #unlock: (() => void) | undefined;

  /** `name` starts the name of each namespace, so it must differ between files. */
  constructor(name: string, uniffle = standIn()) {
    this.uniffle = uniffle;
    this.#shared = useSharedNode(name, () => this.#cleanUp());
    beforeAll(async () => {
      const { node } = this;
      // One file's operator watches every namespace, and would act while another file has killed its own operator.
      this.#unlock = await acquireLock('shuffle');
      this.network = networkOf(node);
      await Promise.all([node.addNode(SHUFFLE_NODE), uniffle.provideImages(node, [Image.old, Image.new])]);
    });
  }

  get node(): SharedNode {
    return this.#shared.node;
  }

  get client(): Connection {
    return this.#shared.client;
  }

  /** Aborted after the file's last test. */
  get signal(): AbortSignal {
    return this.#ended.signal;
  }

  /** The full name of the namespace that a test calls `name`. */
  namespaceOf(name: string): string {
    return `${this.#shared.namespace}-${name}`;
  }

  async createNamespace(namespace: string): Promise<void> {
    this.namespaces.add(namespace);
    await this.#shared.createNamespace(namespace);
  }

  /** Without a namespace it watches all, under a Lease. With one it has no Lease, so a successor need not wait. */
  async startOperator(namespace?: string): Promise<Operator> {
    const args = namespace ? [`--namespace=${namespace}`, '--leader-election=false'] : [];
    const target = { kubeconfig: this.node.shuffleOperatorKubeconfig, pid: this.node.pid };
    const operator = await startOperator(target, { app: 'rss-operator', args });
    this.#operators.push(operator);
    return operator;
  }

  /** The last lines that the operators and the webhook have written about a namespace. */
  async logsAbout(namespace: string): Promise<string[]> {
    return (await this.#logLines()).filter((line) => line.includes(`"${namespace}`)).slice(-10);
  }

  async #logLines(): Promise<string[]> {
    const logs = [await this.node.webhookLogs(), ...this.#operators.map((operator) => operator.logs())];
    return logs.flatMap((log) => log.split('\n'));
  }

  async #cleanUp(): Promise<void> {
    this.#ended.abort();
    await Promise.all(this.#operators.map((operator) => operator.kill()));
    this.#unlock?.();
    // The programs retry a request that RBAC refuses, or drop it if it is an event, so no test need have failed.
    expect((await this.#logLines()).filter((line) => /User \S+ cannot/.test(line))).toEqual([]);
  }
}
