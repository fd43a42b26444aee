import { afterAll, beforeAll, expect, jest } from '@jest/globals';
import { connect, type Connection } from '@muster/kube-client';
import {
  installCrds,
  type NodeCluster,
  type Operator,
  startNode,
  startOperator,
  startWebhook,
} from '@muster/local-cluster';
import { standIn, type Uniffle } from '@muster/uniffle-stand-in';
import { grantRights } from './rights.fixture.ts';
import { addSecondNode } from './second-node.fixture.ts';

export const Image = { old: 'uniffle:old', new: 'uniffle:new', bad: 'uniffle:bad' } as const;

/** Two Nodes and the webhook, for the tests of one `describe`. */
export class Stage {
  node!: NodeCluster;
  client!: Connection;
  readonly uniffle: Uniffle;
  readonly #ending = new AbortController();
  readonly #programs: Operator[] = [];
  #operatorKubeconfig = '';

  constructor(uniffle = standIn()) {
    this.uniffle = uniffle;
    jest.setTimeout(600_000);
    beforeAll(async () => {
      const node = (this.node = await startNode());
      this.client = connect({ kubeconfig: node.kubeconfig });
      const [kubeconfigs] = await Promise.all([grantRights(node), installCrds(node), addSecondNode(node)]);
      this.#operatorKubeconfig = kubeconfigs.operator;
      this.#programs.push(await startWebhook(node, { kubeconfig: kubeconfigs.webhook }));
      await uniffle.provideImages(node, [Image.old, Image.new]);
    });
    afterAll(async () => {
      this.#ending.abort();
      await Promise.all(this.#programs.map((program) => program.kill()));
      this.client?.close();
      await this.node?.stop();
      // A refusal by RBAC could otherwise hide behind a retry or a lost event.
      const logs = this.#programs.flatMap((program) => program.logs().split('\n'));
      expect(logs.filter((line) => /User \S+ cannot/.test(line))).toEqual([]);
    });
  }

  get signal(): AbortSignal {
    return this.#ending.signal;
  }

  async startOperator(...args: string[]): Promise<Operator> {
    const target = { kubeconfig: this.#operatorKubeconfig, pid: this.node.pid };
    const operator = await startOperator(target, { app: 'rss-operator', args });
    this.#programs.push(operator);
    return operator;
  }

  /** The last lines that the operators and the webhook have written about a namespace. */
  logsAbout(namespace: string): string[] {
    const lines = this.#programs.flatMap((program) => program.logs().split('\n'));
    return lines.filter((line) => line.includes(`"${namespace}`)).slice(-10);
  }
}
