import { expect } from '@jest/globals';
import { FakeKubelet, runPods } from '@muster/fake-kubelet';
import { startOperator } from '@muster/local-cluster';
import { SHUFFLE_USER } from '../clusters/rbac.fixture.ts';
import { callServer } from '../clusters/remote.fixture.ts';
import { TestEnv } from '../clusters/use-cluster.fixture.ts';
import { UniffleRuntime } from './runtime.fixture.ts';
import { TestService } from './service.fixture.ts';

/** A request that RBAC denied, or a bug that the operator caught and logged. */
const PROBLEM = /cannot \w+ resource|TypeError/;

const expectNoProblems = (logs) => expect(logs.split('\n').filter((line) => PROBLEM.test(line))).toEqual([]);

/** A control plane with the real StatefulSet controller. Its operators have only the role that we ship. */
export class ShuffleEnv extends TestEnv {
  #hasSharedOperator;

  constructor(source) {
    super(source);
    this.#hasSharedOperator = source === 'with-operators';
    if (!this.#hasSharedOperator) return;
    this.onClose(async () => {
      for (const app of ['rss-operator', 'webhook-server'])
        expectNoProblems(await callServer(source, 'logs', app));
    });
  }

  /** The operator that serves every namespace of the control plane 'with-operators'. */
  async sharedOperator() {
    return { metricsUrl: await callServer('with-operators', 'metricsUrl', 'rss-operator') };
  }

  /** An operator for this RemoteShuffleService's namespace alone. */
  async startOperatorFor({ namespace }, args = []) {
    const operator = await startOperator(
      { kubeconfig: await this.cluster.kubeconfigFor(SHUFFLE_USER) },
      { app: 'rss-operator', args: [`--namespace=${namespace}`, ...args] },
    );
    this.onClose(async () => {
      await operator.kill();
      expectNoProblems(operator.logs());
    });
    return operator;
  }

  /** A new namespace whose pods run as stand-ins. Its RemoteShuffleService is not yet created. */
  async prepare() {
    const namespace = await this.createNamespace();
    const runtime = new UniffleRuntime(this.client, this.cluster.directory);
    const watcher = runPods(new FakeKubelet(this.client), runtime, namespace);
    this.onClose(async () => {
      await watcher.close();
      await runtime.stopAll();
      expect(watcher.errors).toEqual([]);
    });
    const service = new TestService(this.client, namespace, runtime);
    // The shared operator would otherwise poll the stopped stand-ins until the end of the run.
    if (this.#hasSharedOperator) this.onClose(() => service.forceDelete());
    return service;
  }

  /** Creates a RemoteShuffleService, and waits until all of its shuffle servers are ready. */
  async running(server, metadata, service = undefined) {
    service ??= await this.prepare();
    await service.configure();
    await service.create(server, metadata);
    await service.waitUntilSettled();
    return service;
  }
}
