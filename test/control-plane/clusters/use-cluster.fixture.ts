import { afterAll, beforeAll, expect } from '@jest/globals';
import { connect, type Connection, Namespaces } from '@muster/kube-client';
import type { Cluster } from '@muster/local-cluster';
import type { ClusterName } from './definitions.fixture.ts';
import { callServer, joinCluster, withKubectlNamespace } from './remote.fixture.ts';

/** The name of a shared control plane, or a function that starts one for the caller alone. */
export type ClusterSource = ClusterName | (() => Promise<Cluster>);

/** A first run downloads Kubernetes, and the control plane 'exclusive' may have a queue. */
const SET_UP_LIMIT_MS = 900_000;

/** A control plane for the tests of one file or `describe` block. Its fields are set in `beforeAll`. */
export class TestEnv {
  /** Its kubectl uses `namespace` by default, and its `directory` belongs to these tests. */
  cluster!: Cluster;
  /** An administrator's. */
  client!: Connection;
  /** No other file uses it. */
  namespace!: string;
  /** The warnings that the API server has sent to `client`. */
  readonly warnings: string[] = [];
  readonly #cleanUps: (() => unknown)[] = [];

  constructor(source: ClusterSource = 'shared') {
    beforeAll(() => this.#open(source), SET_UP_LIMIT_MS);
    afterAll(() => this.#close());
  }

  async createNamespace(): Promise<string> {
    return (await this.client.create(Namespaces, { metadata: { generateName: 'test-' } })).metadata.name;
  }

  /** Runs `cleanUp` after the last test, while the cluster is still usable. The last one added runs first. */
  onClose(cleanUp: () => unknown): void {
    this.#cleanUps.unshift(cleanUp);
  }

  async #open(source: ClusterSource): Promise<void> {
    const cluster = await (typeof source === 'string' ? joinCluster(source) : source());
    this.onClose(() => cluster.stop());
    // If a shared app has ended, the tests only see their waits time out. This says why.
    if (source === 'with-operators')
      this.onClose(async () => expect(await callServer(source, 'exits')).toEqual([]));
    this.client = connect({ kubeconfig: cluster.kubeconfig, onWarning: (text) => this.warnings.push(text) });
    this.onClose(() => this.client.close());
    this.namespace = await this.createNamespace();
    this.cluster = withKubectlNamespace(cluster, this.namespace);
  }

  async #close(): Promise<void> {
    const errors: unknown[] = [];
    for (const cleanUp of this.#cleanUps) {
      try {
        await cleanUp();
      } catch (error) {
        errors.push(error);
      }
    }
    if (errors.length > 0) throw errors.length === 1 ? errors[0] : new AggregateError(errors);
  }
}

/** Call it at the top of a file or of a `describe` block. README.md lists the control planes. */
export const useCluster = (source?: ClusterSource) => new TestEnv(source);
