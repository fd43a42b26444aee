import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll } from '@jest/globals';
import { installChartAndWait } from '@muster/chart';
import { type ImageValues, provideAppImages, type Runtime } from '@muster/image';
import { type NodeCluster, startNode } from '@muster/local-cluster';
import type { Pod } from '@muster/kubernetes-api/core/v1';

export const MUSTER_NAMESPACE = 'muster-system';
export const WORK_NAMESPACE = 'work';

export const example = (name: string): string =>
  `--filename=${fileURLToPath(new URL(`../../docs/examples/${name}`, import.meta.url))}`;

interface AuditEvent {
  readonly user: { readonly username: string };
  readonly verb: string;
  readonly requestURI: string;
  readonly annotations?: Readonly<Record<string, string>>;
}

/** A full node with the images built, for the tests of one `describe`. */
export class TestEnv {
  node!: NodeCluster;
  image!: ImageValues;
  readonly #values: object;
  #directory = '';

  constructor(runtime: Runtime, values: object) {
    this.#values = values;
    beforeAll(async () => {
      this.#directory = mkdtempSync(join(tmpdir(), 'muster-audit-'));
      const rules = [{ level: 'Metadata', userGroups: [`system:serviceaccounts:${MUSTER_NAMESPACE}`] }];
      const policy = {
        apiVersion: 'audit.k8s.io/v1',
        kind: 'Policy',
        omitStages: ['RequestReceived'],
        rules,
      };
      writeFileSync(join(this.#directory, 'policy'), JSON.stringify(policy));
      this.node = await startNode({
        images: ['pytorch/pytorch'],
        apiServerArgs: [
          `--audit-policy-file=${this.#directory}/policy`,
          `--audit-log-path=${this.#directory}/log`,
          // OpenShift has it on, and it asks for more permissions.
          '--enable-admission-plugins=OwnerReferencesPermissionEnforcement',
        ],
      });
      this.image = await provideAppImages(this.node, { runtime });
      const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
      await this.create({
        apiVersion: 'v1',
        kind: 'Namespace',
        metadata: { name: MUSTER_NAMESPACE, labels },
      });
      await this.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: WORK_NAMESPACE } });
    });
    afterAll(async () => {
      await this.node?.stop();
      rmSync(this.#directory, { recursive: true, force: true });
    });
  }

  /** Installs or upgrades, and waits for the pods. */
  async install(more: object = {}): Promise<void> {
    const values = { image: this.image, ...this.#values, ...more };
    await this.#withClusterState(installChartAndWait(this.node, { values }, WORK_NAMESPACE));
  }

  kubectl(...args: string[]): Promise<string> {
    return this.node.kubectl([`--namespace=${WORK_NAMESPACE}`, ...args]);
  }

  create(object: object, ...args: string[]): Promise<string> {
    return this.node.kubectl(['create', '--filename=-', ...args], { input: JSON.stringify(object) });
  }

  async get<T>(what: string): Promise<T> {
    return JSON.parse(await this.kubectl('get', what, '--output=json')) as T;
  }

  async wait(what: string, condition: string, ...args: string[]): Promise<void> {
    await this.#withClusterState(this.kubectl('wait', what, `--for=${condition}`, '--timeout=240s', ...args));
  }

  /** The pods that are not being deleted. */
  async pods(namespace: string): Promise<Pod[]> {
    const list = await this.node.kubectl(['get', 'pods', `--namespace=${namespace}`, '--output=json']);
    return (JSON.parse(list) as { items: Pod[] }).items.filter(
      ({ metadata }) => !metadata?.deletionTimestamp,
    );
  }

  /** Reads this subresource path, such as `/log`, of each of Muster's pods, and joins the results. */
  async fromEachPod(path: string): Promise<string> {
    const urls = (await this.pods(MUSTER_NAMESPACE)).map(
      ({ metadata }) => `/api/v1/namespaces/${MUSTER_NAMESPACE}/pods/${metadata?.name}${path}`,
    );
    return (await Promise.all(urls.map((url) => this.node.kubectl(['get', `--raw=${url}`])))).join('\n');
  }

  /** Every request of Muster's accounts, including those of pods that no longer exist. */
  get requests(): AuditEvent[] {
    const lines = readFileSync(join(this.#directory, 'log'), 'utf8').split('\n').slice(0, -1);
    return lines.map((line) => JSON.parse(line) as AuditEvent);
  }

  async #withClusterState(step: Promise<unknown>): Promise<void> {
    try {
      await step;
    } catch (error) {
      const details = await Promise.all([
        this.node.kubectl(['get', 'pods', '--all-namespaces']),
        this.node.kubectl(['get', 'events', '--all-namespaces', '--field-selector=type=Warning']),
        this.fromEachPod('/log?tailLines=8').catch(String),
      ]);
      throw new Error([String(error), ...details].join('\n'), { cause: error });
    }
  }
}
