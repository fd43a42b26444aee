import {
  type DeleteOptions,
  type KubeObject,
  Pods,
  type Resource,
  Services,
  type Stored,
} from '@muster/kube-client';
import { controllerOf, isTerminating } from '@muster/labels';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import { Kubelet } from '../stage/kubelet.ts';
import { attempt, NODE, persist, type Stage, type Workload } from '../stage/stage.ts';
import { drawJob, endingOf, JOB, type Job, RESTART_REQUESTED, type Shape } from './jobs.ts';
import { refereeJobs } from './referee.ts';
import { lackOfJob } from './wanted.ts';

const ACTS = {
  'a pod is killed': 8,
  'a pod fails for good': 0.5,
  'a pod is evicted by its node': 2,
  'a pod succeeds': 3,
  'a pod is deleted': 4,
  'a pod is force-deleted': 1,
  'a stranger takes a name': 2,
  'a Service is deleted': 1,
  "a stranger takes a Service's name": 1,
  'the job is scaled': 4,
  'the job is suspended': 3,
  'a restart is asked for': 2,
  'the job is annotated': 2,
  'the job is made again': 1,
};

type Act = keyof typeof ACTS;

/** One training job in a namespace of its own, and all that its users and nodes do to it. */
export class TrainingWorkload implements Workload {
  readonly #stage: Stage;
  readonly #shape: Shape;
  readonly #namespace: string;
  readonly #kubelet: Kubelet;
  readonly #acts: Record<Act, number>;
  readonly #byOthers = new Set<string>();
  #edits = 0;

  constructor(stage: Stage, shape: Shape, namespace: string) {
    this.#stage = stage;
    this.#shape = shape;
    this.#namespace = namespace;
    this.#acts = stage.dice.skew(ACTS);
    this.#kubelet = new Kubelet(stage, namespace);
    refereeJobs(stage, shape, namespace, this.#byOthers);
    for (const resource of [Pods, Services] as Resource[]) {
      stage.history.on(resource, namespace, ({ object, before }) => {
        if (!before && !controllerOf(object))
          stage.clock.after(
            stage.dice.duration(1000, 10_000),
            () => void persist(stage.clock, () => this.#delete(resource, object)),
          );
      });
    }
  }

  async start(): Promise<void> {
    const { client, clock, dice, note } = this.#stage;
    const job = drawJob(dice, this.#shape, this.#namespace);
    note(`${this.#namespace}: submitting ${JSON.stringify([job.metadata?.annotations, job.spec])}`);
    await persist(clock, () => client.create(this.#shape.resource, job));
  }

  async meddle(): Promise<void> {
    const { history, dice, note } = this.#stage;
    const job = history.get(this.#shape.resource, this.#namespace, JOB);
    if (!job) return this.start();
    const act = endingOf(job) && dice.chance(0.3) ? 'the job is made again' : dice.weighted(this.#acts);
    if (job.spec?.runPolicy?.suspend && dice.chance(0.6)) {
      note(`${this.#namespace}: the job is resumed`);
      return attempt(this.#edit({ spec: { runPolicy: { suspend: false } } }));
    }
    note(`${this.#namespace}: ${act}`);
    const pod = dice.pick(
      history.all(Pods, this.#namespace).filter((each) => controllerOf(each) && !isTerminating(each)),
    );
    await attempt(Promise.all([this.#meddleWithJob(act, job), pod && this.#meddleWithPod(act, pod)]));
  }

  /** Strangers leave by themselves. */
  async relent(): Promise<void> {}

  lack(): string | undefined {
    const lack = lackOfJob(this.#stage.history, this.#shape, this.#namespace);
    return lack && `in ${this.#namespace}, ${lack}`;
  }

  async #meddleWithJob(act: Act, job: Job): Promise<unknown> {
    const { history, dice } = this.#stage;
    switch (act) {
      case 'the job is scaled':
        return this.#edit({
          spec: { [this.#shape.kind.replicaField]: { Worker: { replicas: dice.between(1, 4) } } },
        });
      case 'the job is suspended':
        return this.#edit({ spec: { runPolicy: { suspend: true } } });
      case 'a restart is asked for':
        return this.#edit({ metadata: { annotations: { [RESTART_REQUESTED]: String(++this.#edits) } } });
      case 'the job is annotated':
        return this.#edit({ metadata: { annotations: { note: String(++this.#edits) } } });
      case 'the job is made again':
        await this.#delete(this.#shape.resource, job);
        return this.start();
      case 'a Service is deleted':
      case "a stranger takes a Service's name": {
        const service = dice.pick(history.all(Services, this.#namespace));
        if (!service) return undefined;
        await this.#delete(Services, service);
        if (act === 'a Service is deleted') return undefined;
        return this.#stage.client.create(Services, {
          metadata: { namespace: this.#namespace, name: service.metadata.name },
          spec: { clusterIP: 'None', selector: { app: 'stranger' } },
        });
      }
      default:
        return undefined;
    }
  }

  async #meddleWithPod(act: Act, pod: Stored<Pod>): Promise<unknown> {
    switch (act) {
      case 'a pod is killed':
        return this.#kubelet.exit(pod, 137);
      case 'a pod fails for good':
        return this.#kubelet.exit(pod, 1);
      case 'a pod is evicted by its node':
        return this.#kubelet.exit(pod, 137, { reason: 'Evicted', message: 'The node was low on memory.' });
      case 'a pod succeeds':
        return this.#kubelet.exit(pod, 0);
      case 'a pod is deleted':
        return this.#delete(Pods, pod);
      case 'a pod is force-deleted':
        return this.#delete(Pods, pod, { gracePeriodSeconds: 0 });
      case 'a stranger takes a name':
        await this.#delete(Pods, pod, { gracePeriodSeconds: 0 });
        return this.#stage.client.create(Pods, {
          metadata: { namespace: this.#namespace, name: pod.metadata.name },
          spec: { nodeName: NODE, containers: [{ name: 'stranger', image: 'stranger' }] },
        });
      default:
        return undefined;
    }
  }

  #edit(body: object): Promise<unknown> {
    return this.#stage.client.patch(
      this.#shape.resource,
      { namespace: this.#namespace, name: JOB },
      { type: 'merge', body },
    );
  }

  #delete(resource: Resource, { metadata }: Stored<KubeObject>, options?: DeleteOptions): Promise<unknown> {
    this.#byOthers.add(metadata.uid);
    return this.#stage.client.delete(resource, metadata, { ...options, uid: metadata.uid });
  }
}
