import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeAll, expect } from '@jest/globals';
import { TestEnv } from '@muster/control-plane-tests/clusters/use-cluster.fixture.ts';
import { UniffleRuntime } from '@muster/control-plane-tests/shuffle/runtime.fixture.ts';
import { TestService } from '@muster/control-plane-tests/shuffle/service.fixture.ts';
import { crdsYaml, PyTorchJob, trainerKinds } from '@muster/crd-schema';
import { FakeKubelet, runPods } from '@muster/fake-kubelet';
import { Namespaces, Pods } from '@muster/kube-client';
import {
  appCommand,
  createAuthority,
  eventually,
  installCrds,
  spawnChild,
  startControllerManager,
  startControlPlane,
  startOperator,
} from '@muster/local-cluster';
import { FakeNodes } from './nodes.fixture.ts';

const kubeletAuthority = await createAuthority();

async function startCluster() {
  const folder = mkdtempSync(join(tmpdir(), 'muster-ui-'));
  const authorityFile = join(folder, 'kubelet-ca.crt');
  writeFileSync(authorityFile, kubeletAuthority.cert);
  const apiServerArgs = [`--kubelet-certificate-authority=${authorityFile}`];
  const cluster = await startControlPlane({ controllerManager: false, saveCpu: true, apiServerArgs });
  await installCrds(cluster, crdsYaml() + crdsYaml(trainerKinds));
  const manager = await startControllerManager(cluster, [
    'statefulset',
    'deployment',
    'replicaset',
    'garbagecollector',
  ]);
  async function stop() {
    await Promise.all([manager.stop(), cluster.stop()]);
    rmSync(folder, { recursive: true });
  }
  return { ...cluster, stop };
}

/** A control plane of its own, with the operators and with Nodes that serve logs. */
export class PageEnv extends TestEnv {
  #plugins = [];

  constructor() {
    super(startCluster);
    afterEach(() => Promise.all(this.#plugins.splice(0).map((plugin) => plugin.kill())));
    beforeAll(async () => {
      this.nodes = new FakeNodes(this.client);
      await this.nodes.listen(await kubeletAuthority.issue({ name: 'kubelet', hosts: ['127.0.0.1'] }));
      this.onClose(() => this.nodes.close());
      const args = ['--job-default=muster/backoff-limit=6'];
      for (const options of [{ args }, { app: 'trainjob-operator' }, { app: 'rss-operator' }]) {
        const operator = await startOperator(this.cluster, options);
        this.onClose(() => operator.kill());
      }
    });
  }

  /** Creates a namespace whose pods run. */
  async addTeam(name, annotations = {}, runtime = this.nodes) {
    await this.client.create(Namespaces, { metadata: { name, annotations } });
    const watcher = runPods(new FakeKubelet(this.client), runtime, name);
    this.onClose(async () => {
      await watcher.close();
      expect(watcher.errors).toEqual([]);
    });
  }

  /** Creates a PyTorchJob with a master and `ranks - 1` workers. */
  submit(
    namespace,
    name,
    { ranks = 2, gpus = 8, tag = 'v1', restartPolicy = 'Never', annotations, runPolicy } = {},
  ) {
    const resources = { limits: { 'nvidia.com/gpu': `${gpus}` } };
    const template = { spec: { containers: [{ name: 'pytorch', image: `trainer:${tag}`, resources }] } };
    const group = (replicas) => ({ replicas, restartPolicy, template });
    return this.client.create(PyTorchJob, {
      apiVersion: PyTorchJob.apiVersion,
      kind: PyTorchJob.kind,
      metadata: { namespace, name, annotations },
      spec: { runPolicy, pytorchReplicaSpecs: { Master: group(1), Worker: group(ranks - 1) } },
    });
  }

  async run(namespace, name, options = {}) {
    await this.submit(namespace, name, options);
    await this.waitUntilRunning(namespace, name, options.ranks ?? 2);
  }

  /** Waits until the operator has seen all pods run, after this many failures. */
  waitUntilRunning(namespace, name, ranks, incidents = 0) {
    return eventually(`all ranks of ${name} to run`, async () => {
      const { metadata } = await this.client.get(PyTorchJob, { namespace, name });
      const record = JSON.parse(metadata.annotations['muster/record']);
      expect([record.incidents ?? 0, record.time.phase]).toEqual([incidents, 'running']);
      const selection = {
        labelSelector: `training.kubeflow.org/job-name=${name}`,
        fieldSelector: 'status.phase=Running',
      };
      expect((await this.client.list(Pods, { namespace, ...selection })).length).toBe(ranks);
    });
  }

  /** A shuffle service `demo` of four servers, in a new namespace. */
  async addShuffleService(namespace) {
    const uniffle = new UniffleRuntime(this.client, this.cluster.directory);
    this.onClose(() => uniffle.stopAll());
    await this.addTeam(
      namespace,
      {},
      {
        start: async (pod) => (await this.nodes.bind(pod), uniffle.start(pod)),
        update: (pod) => uniffle.update(pod),
        stop: (pod) => uniffle.stop(pod),
      },
    );
    const service = new TestService(this.client, namespace, uniffle);
    await service.configure();
    await service.create({ replicas: 4 });
    await service.waitUntilSettled();
    return service;
  }

  /** Runs the built plugin until the test ends. `link` gives the URL of a path of the page. */
  async startUi(args, { kubeconfig = this.cluster.kubeconfig, runtime = [] } = {}) {
    const [node, bundle] = appCommand('kubectl-muster');
    const plugin = spawnChild([node, ...runtime, bundle, 'ui', ...args], {
      env: { ...process.env, KUBECONFIG: kubeconfig, DENO_NO_UPDATE_CHECK: '1' },
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    this.#plugins.push(plugin);
    const seen = { stdout: '', stderr: '' };
    for (const name of Object.keys(seen)) plugin.child[name].on('data', (text) => (seen[name] += text));
    const url = await eventually('the plugin to print its URL', () => {
      if (!seen.stdout.endsWith('\n')) throw new Error(seen.stderr);
      return seen.stdout.trim();
    });
    return { ...plugin, seen, url, link: (path) => `${url}#/${path}` };
  }
}
