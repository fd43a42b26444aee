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
import { NODE, type TestEnv, type Workload } from '../env/env.ts';
import { RandomKubelet } from '../env/kubelet.ts';
import { ignoreFailure, retryUntilAnswered } from '../env/requests.ts';
import { checkJobRules } from './check-rules.ts';
import { jobDifference } from './desired-state.ts';
import { finalCondition, JOB, type Job, type JobKind, randomJob, RESTART_REQUESTED } from './jobs.ts';

/** What can happen to a job, with its weight in the random choice. */
const CHANGES = {
  'a pod is killed': 8,
  'a pod fails permanently': 0.5,
  'a pod is evicted by its node': 2,
  'a pod succeeds': 3,
  'a pod is deleted': 4,
  'a pod is force-deleted': 1,
  "another program takes a pod's name": 2,
  'a Service is deleted': 1,
  "another program takes a Service's name": 1,
  'the job is scaled': 4,
  'the job is suspended': 3,
  'a restart is requested': 2,
  'the job is annotated': 2,
  'the job is re-created': 1,
};

type ChangeKind = keyof typeof CHANGES;

/** One training job in a namespace of its own, and all that its users and nodes do to it. */
export class TrainingWorkload implements Workload {
  readonly #env: TestEnv;
  readonly #jobKind: JobKind;
  readonly #namespace: string;
  readonly #kubelet: RandomKubelet;
  readonly #weights: Record<ChangeKind, number>;
  readonly #deletedByOthers = new Set<string>();
  #edits = 0;

  constructor(env: TestEnv, jobKind: JobKind, namespace: string) {
    this.#env = env;
    this.#jobKind = jobKind;
    this.#namespace = namespace;
    this.#weights = env.random.skew(CHANGES);
    this.#kubelet = new RandomKubelet(env, namespace);
    checkJobRules(env, jobKind, namespace, this.#deletedByOthers);
    // Another program's object holds one of the job's names only for a while.
    for (const resource of [Pods, Services] as Resource[]) {
      env.history.on(resource, namespace, ({ object, before }) => {
        if (!before && !controllerOf(object))
          env.clock.after(
            env.random.duration(1000, 10_000),
            () => void retryUntilAnswered(env.clock, () => this.#delete(resource, object)),
          );
      });
    }
  }

  async start(): Promise<void> {
    const { client, clock, random, note } = this.#env;
    const job = randomJob(random, this.#jobKind, this.#namespace);
    note(`${this.#namespace}: submitting ${JSON.stringify([job.metadata?.annotations, job.spec])}`);
    await retryUntilAnswered(clock, () => client.create(this.#jobKind.resource, job));
  }

  async changeSomething(): Promise<void> {
    const { history, random, note } = this.#env;
    const job = history.get(this.#jobKind.resource, this.#namespace, JOB);
    if (!job) return this.start();
    const change =
      finalCondition(job) && random.chance(0.3) ? 'the job is re-created' : random.weighted(this.#weights);
    if (job.spec?.runPolicy?.suspend && random.chance(0.6)) {
      note(`${this.#namespace}: the job is resumed`);
      return ignoreFailure(this.#edit({ spec: { runPolicy: { suspend: false } } }));
    }
    note(`${this.#namespace}: ${change}`);
    const pod = random.pick(
      history.all(Pods, this.#namespace).filter((each) => controllerOf(each) && !isTerminating(each)),
    );
    await ignoreFailure(Promise.all([this.#changeJob(change, job), pod && this.#changePod(change, pod)]));
  }

  /** Other programs' objects are deleted by the timers that the constructor sets. */
  async stopActivity(): Promise<void> {}

  difference(): string | undefined {
    const difference = jobDifference(this.#env.history, this.#jobKind, this.#namespace);
    return difference && `in ${this.#namespace}, ${difference}`;
  }

  async #changeJob(change: ChangeKind, job: Job): Promise<unknown> {
    const { history, random } = this.#env;
    switch (change) {
      case 'the job is scaled':
        return this.#edit({
          spec: { [this.#jobKind.kind.replicaField]: { Worker: { replicas: random.between(1, 4) } } },
        });
      case 'the job is suspended':
        return this.#edit({ spec: { runPolicy: { suspend: true } } });
      case 'a restart is requested':
        return this.#edit({ metadata: { annotations: { [RESTART_REQUESTED]: String(++this.#edits) } } });
      case 'the job is annotated':
        return this.#edit({ metadata: { annotations: { note: String(++this.#edits) } } });
      case 'the job is re-created':
        await this.#delete(this.#jobKind.resource, job);
        return this.start();
      case 'a Service is deleted':
      case "another program takes a Service's name": {
        const service = random.pick(history.all(Services, this.#namespace));
        if (!service) return undefined;
        await this.#delete(Services, service);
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

  async #changePod(change: ChangeKind, pod: Stored<Pod>): Promise<unknown> {
    switch (change) {
      case 'a pod is killed':
        return this.#kubelet.exit(pod, 137);
      case 'a pod fails permanently':
        return this.#kubelet.exit(pod, 1);
      case 'a pod is evicted by its node':
        return this.#kubelet.exit(pod, 137, { reason: 'Evicted', message: 'The node was low on memory.' });
      case 'a pod succeeds':
        return this.#kubelet.exit(pod, 0);
      case 'a pod is deleted':
        return this.#delete(Pods, pod);
      case 'a pod is force-deleted':
        return this.#delete(Pods, pod, { gracePeriodSeconds: 0 });
      case "another program takes a pod's name":
        await this.#delete(Pods, pod, { gracePeriodSeconds: 0 });
        return this.#env.client.create(Pods, {
          metadata: { namespace: this.#namespace, name: pod.metadata.name },
          spec: { nodeName: NODE, containers: [{ name: 'foreign', image: 'foreign' }] },
        });
      default:
        return undefined;
    }
  }

  #edit(body: object): Promise<unknown> {
    return this.#env.client.patch(
      this.#jobKind.resource,
      { namespace: this.#namespace, name: JOB },
      { type: 'merge', body },
    );
  }

  #delete(resource: Resource, { metadata }: Stored<KubeObject>, options?: DeleteOptions): Promise<unknown> {
    this.#deletedByOthers.add(metadata.uid);
    return this.#env.client.delete(resource, metadata, { ...options, uid: metadata.uid });
  }
}
