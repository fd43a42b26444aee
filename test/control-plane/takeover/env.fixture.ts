import { afterEach, beforeAll, expect } from '@jest/globals';
import { issueCertificate } from '@muster/admission-webhook';
import { installChart } from '@muster/chart';
import { FakeKubelet, runPods } from '@muster/fake-kubelet';
import { connect, Deployments, Pods } from '@muster/kube-client';
import { Audit, eventually, freePort, startControlPlane } from '@muster/local-cluster';
import { TestEnv } from '../clusters/use-cluster.fixture.ts';
import { invoke } from '../command-line/invoke.fixture.ts';
import { job, jobsOf } from '../training/jobs.fixture.ts';
import {
  childrenOf,
  goConfigurations,
  goDeployments,
  shuffleManifests,
  ShuffleServices,
} from './manifests.fixture.ts';
import { MUSTER, TakeoverRuntime } from './runtime.fixture.ts';

export const Jobs = jobsOf('PyTorchJob');
export const JOB = { namespace: 'team', name: 'j' };
export const SERVICE = { namespace: 'team', name: 's' };
export const USER = 'takes-over';

/** A cluster before takeover: a job and a RemoteShuffleService under stand-ins for the Go programs, and our chart, paused. */
export class TakeoverEnv extends TestEnv {
  constructor() {
    const audit = new Audit();
    super(() => startControlPlane({ apiServerArgs: audit.apiServerArgs, saveCpu: true }));
    this.audit = audit;
    this.onClose(() => audit.remove());
    beforeAll(() => this.#setUp());
    afterEach(() => {
      expect(this.runtime.violations.splice(0)).toEqual([]);
      expect(this.podWatcher.errors).toEqual([]);
    });
  }

  async #setUp() {
    const { cluster } = this;
    // The tests' own client acts as USER, so that the audit log tells takeover's writes from the kubelet's.
    const kubelet = new FakeKubelet(this.client);
    this.kubeconfig = await cluster.kubeconfigFor(USER, ['system:masters']);
    const client = (this.client = connect({ kubeconfig: this.kubeconfig }));
    this.onClose(() => kubelet.client.close());
    const pair = await issueCertificate({
      hosts: ['127.0.0.1'],
      notBefore: 0,
      notAfter: Date.now() + 3_600_000,
    });
    const goPort = await freePort();
    await this.#runPods(kubelet, { ...pair, port: goPort });

    await this.#installMuster();
    const namespaces = ['go', 'team'].map((name) => ({
      apiVersion: 'v1',
      kind: 'Namespace',
      metadata: { name },
    }));
    const running = { ...job('PyTorchJob', { Master: 1, Worker: 2 }), metadata: JOB };
    await this.apply(...namespaces, ...goDeployments(), ...shuffleManifests(), running);
    const status = { type: 'merge', body: { status: { phase: 'Running' } } };
    const service = await client.patch(ShuffleServices, SERVICE, status, { subresource: 'status' });
    await this.apply(...childrenOf(await client.get(Jobs, JOB)), ...childrenOf(service));
    await eventually('all pods to run', async () => {
      const pods = await client.list(Pods);
      expect(pods.map(({ status }) => status.phase)).toEqual(Array(11).fill('Running'));
    });
    await this.apply(...goConfigurations(`https://127.0.0.1:${goPort}`, pair.ca));
  }

  async #runPods(kubelet, goWebhook) {
    await kubelet.heartbeat();
    // kube-controller-manager deletes the pods of a Node that stays silent. One missed heartbeat does no harm.
    const heartbeats = setInterval(() => kubelet.heartbeat().catch(() => undefined), 5000);
    this.runtime = new TakeoverRuntime(this.cluster, kubelet, goWebhook);
    this.podWatcher = runPods(kubelet, this.runtime);
    this.onClose(async () => {
      clearInterval(heartbeats);
      this.runtime.holdsGoPods = false;
      await this.podWatcher.close();
      await this.runtime.stopAll();
    });
  }

  async #installMuster() {
    const values = {
      paused: true,
      trainingOperator: { replicas: 1, kinds: ['PyTorchJob'] },
      rssOperator: { replicas: 1, extraArgs: ['--retry-period=200ms'] },
      webhookServer: { replicas: 1, extraArgs: ['--host=127.0.0.1', '--shutdown-delay=0s'] },
    };
    await installChart(this.cluster, { values });
    // A control plane has no network for Services.
    const port = await freePort();
    const path = '/spec/template/spec/containers/0/args/-';
    const body = [`--port=${port}`, `--url=https://127.0.0.1:${port}`].map((value) => ({
      op: 'add',
      path,
      value,
    }));
    await this.client.patch(
      Deployments,
      { namespace: MUSTER, name: 'muster-webhook-server' },
      { type: 'json', body },
    );
  }

  /** Tries again while a CRD or a webhook is too new to answer. */
  apply(...items) {
    const input = JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
    return eventually(() => this.cluster.kubectl(['apply', '--server-side', '--filename=-'], { input }));
  }

  patch(resource, ref, body) {
    return this.client.patch(resource, ref, { type: 'merge', body });
  }

  command(args = [], kubeconfig = this.kubeconfig) {
    return invoke(['takeover', `--kubeconfig=${kubeconfig}`, ...args]);
  }

  /** The uids of the training pods and shuffle servers, by name. */
  async uids() {
    const pods = await this.client.list(Pods, { namespace: 'team' });
    const kept = pods.filter(
      ({ metadata }) => !metadata.name.includes('coordinator') && !metadata.deletionTimestamp,
    );
    return Object.fromEntries(kept.map(({ metadata }) => [metadata.name, metadata.uid]));
  }
}
