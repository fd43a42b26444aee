import { defineResource, type KubeObject, Pods } from '@muster/kube-client';
import type { ContainerState, PodStatus } from '@muster/kubernetes-api/core/v1';
import type { Scenario } from './scenario.fixture.ts';

const Bindings = defineResource<KubeObject & { target: object }>('v1', 'Binding', 'bindings');

/** Does to a pod's status what a node would. Each step first waits for the pod to exist. */
export class Kubelet {
  readonly #scenario: Scenario;

  constructor(scenario: Scenario) {
    this.#scenario = scenario;
  }

  async run(...names: string[]): Promise<void> {
    await Promise.all(names.map((name) => this.report(name, 'Running', { running: {} })));
  }

  exit(name: string, exitCode: number): Promise<string> {
    const [phase, reason] = exitCode === 0 ? ['Succeeded', 'Completed'] : ['Failed', 'Error'];
    return this.report(name, phase, { terminated: { exitCode, reason } });
  }

  /** Resolves to the pod's uid. */
  async report(name: string, phase: string, state: ContainerState, restartCount = 0): Promise<string> {
    const { spec, metadata } = await this.#scenario.find(Pods, name);
    const containerStatuses = spec?.containers.map(({ name, image = '' }) => ({
      name,
      image,
      imageID: '',
      ready: 'running' in state,
      restartCount,
      state,
    }));
    await this.setStatus(name, { phase, containerStatuses });
    return metadata.uid;
  }

  async setStatus(name: string, status: PodStatus): Promise<void> {
    await this.#scenario.find(Pods, name);
    await this.#scenario.patch(Pods, name, { status }, 'status');
  }

  /** Puts the pod on a node, so that a delete leaves it terminating until `reap`. */
  async bind(name: string): Promise<void> {
    await this.#scenario.find(Pods, name);
    await this.#scenario.create(Bindings, { metadata: { name }, target: { kind: 'Node', name: 'node' } });
  }

  async reap(name: string): Promise<void> {
    const { client, namespace } = this.#scenario;
    await client.delete(Pods, { namespace, name }, { gracePeriodSeconds: 0 });
  }
}
