import {
  type DeleteOptions,
  type KubeObject,
  Pods,
  type Resource,
  Services,
  type Stored,
} from '@muster/kube-client';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import { controllerOf, isTerminating } from '@muster/labels';
import { nodeOf, type TestEnv } from '../env/env.ts';
import type { RandomKubelet } from '../env/kubelet.ts';
import { retryUntilAnswered } from '../env/requests.ts';

/** What can happen to the pods and Services of a job of any kind, with its weight in the random choice. */
export const DISRUPTIONS = {
  'a pod is killed': 8,
  'a pod fails permanently': 0.5,
  'a container crashes': 4,
  'a pod goes silent': 1,
  'all pods go silent': 3,
  'a log is rotated': 0.5,
  'a log cannot be read': 1.5,
  'a pod is evicted by its node': 2,
  'a pod succeeds': 3,
  'a pod is deleted': 4,
  'a pod is force-deleted': 1,
  "another program takes a pod's name": 2,
  'a Service is deleted': 1,
  "another program takes a Service's name": 1,
};

type Disruption = keyof typeof DISRUPTIONS;

/** Does to a job's children what programs, nodes and other users might. */
export class Disruptions {
  readonly #env: TestEnv;
  readonly #namespace: string;
  readonly #kubelet: RandomKubelet;

  constructor(env: TestEnv, namespace: string, kubelet: RandomKubelet) {
    const { history } = env;
    this.#env = env;
    this.#namespace = namespace;
    this.#kubelet = kubelet;
    for (const resource of [Pods, Services] as Resource[]) {
      history.on(
        resource,
        namespace,
        ({ object, before }) => before || this.#removeIfForeign(resource, object),
      );
      history.onRestore(() => {
        for (const object of history.all(resource, namespace)) this.#removeIfForeign(resource, object);
      });
    }
  }

  pickPod(): Stored<Pod> | undefined {
    const { history, random } = this.#env;
    return random.pick(
      history.all(Pods, this.#namespace).filter((each) => controllerOf(each) && !isTerminating(each)),
    );
  }

  /** It ignores a change that is not about pods. */
  async changePod(change: string, pod: Stored<Pod>, hasStallTimeout: boolean): Promise<unknown> {
    const { history, logs, random } = this.#env;
    switch (change as Disruption) {
      case 'a pod is killed':
        return this.#kubelet.exit(pod, 137);
      case 'a pod fails permanently':
        return this.#kubelet.exit(pod, 1);
      case 'a pod is evicted by its node':
        return this.#kubelet.evict(pod);
      case 'a container crashes':
        return pod.spec?.restartPolicy === 'OnFailure' ? this.#kubelet.crash(pod) : undefined;
      case 'a pod goes silent':
        return logs.silence(pod);
      case 'all pods go silent':
        if (!hasStallTimeout) return undefined;
        return history.all(Pods, this.#namespace).forEach((each) => logs.silence(each));
      case 'a log is rotated':
        return this.#kubelet.wrappedContainerOf(pod)?.rotate();
      case 'a log cannot be read': {
        // A log that is never readable again would rightly hide a stall for ever.
        const isForGood = random.chance(0.3) && !hasStallTimeout;
        return this.#kubelet
          .wrappedContainerOf(pod)
          ?.hide(isForGood ? Infinity : random.duration(1000, 25_000));
      }
      case 'a pod succeeds':
        return this.#kubelet.exit(pod, 0);
      case 'a pod is deleted':
        return this.delete(Pods, pod);
      case 'a pod is force-deleted':
        return this.delete(Pods, pod, { gracePeriodSeconds: 0 });
      case "another program takes a pod's name":
        await this.delete(Pods, pod, { gracePeriodSeconds: 0 });
        return this.#env.client.create(Pods, {
          metadata: { namespace: this.#namespace, name: pod.metadata.name },
          spec: { nodeName: nodeOf(this.#namespace), containers: [{ name: 'foreign', image: 'foreign' }] },
        });
      default:
        return undefined;
    }
  }

  /** It ignores a change that is not about Services. */
  async changeService(change: string): Promise<unknown> {
    const { history, random } = this.#env;
    switch (change as Disruption) {
      case 'a Service is deleted':
      case "another program takes a Service's name": {
        const service = random.pick(history.all(Services, this.#namespace));
        if (!service) return undefined;
        await this.delete(Services, service);
        if (change === 'a Service is deleted') return undefined;
        return this.#env.client.create(Services, {
          metadata: { namespace: this.#namespace, name: service.metadata.name },
          spec: { clusterIP: 'None', selector: { app: 'foreign' } },
        });
      }
      default:
        return undefined;
    }
  }

  delete(resource: Resource, { metadata }: Stored<KubeObject>, options?: DeleteOptions): Promise<unknown> {
    this.#env.deletedByOthers.add(metadata.uid);
    return this.#env.client.delete(resource, metadata, { ...options, uid: metadata.uid });
  }

  /** Another program's object holds one of the job's names only for a while. */
  #removeIfForeign(resource: Resource, object: Stored<KubeObject>): void {
    const { clock, random } = this.#env;
    if (controllerOf(object)) return;
    clock.after(
      random.duration(1000, 10_000),
      () => void retryUntilAnswered(clock, () => this.delete(resource, object)),
    );
  }
}
