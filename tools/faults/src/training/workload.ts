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
import { RandomKubelet } from '../env/kubelet.ts';
import { FaultyNode } from '../env/node.ts';
import { ignoreFailure, retryUntilAnswered } from '../env/requests.ts';
import type { Holdup, OperatorIdentity, Workload } from '../env/workload.ts';
import { checkBoundedWrites } from '../rules/bounded-writes.ts';
import { Progress } from '../rules/progress.ts';
import { checkProcesses } from './check-processes.ts';
import { checkJobRules } from './check-rules.ts';
import { DesiredJobState } from './desired-state.ts';
import { GangScheduler, type SchedulerName } from './gang-scheduler.ts';
import { annotationOf, finalCondition, JOB, type Job, type JobKind } from './jobs.ts';
import { jobWrites } from './operator-writes.ts';
import { trainingProgram } from './program.ts';
import { randomJob, SWITCHED_ANNOTATIONS } from './random-job.ts';
import { deleteStrandedPods } from './stranded-pods.ts';
import { deleteUnseenChildren } from './unseen-children.ts';

/** What can happen to a job, with its weight in the random choice. */
const CHANGES = {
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
  'the job is scaled': 4,
  'the job is suspended': 3,
  'a restart is requested': 2,
  'the job is annotated': 2,
  'an annotation is switched': 2,
  'the job is re-created': 1,
};

type ChangeKind = keyof typeof CHANGES;

export interface TrainingSetup {
  readonly jobKind: JobKind;
  readonly namespace: string;
  readonly operator: OperatorIdentity;
  /** The gang scheduler that the operator is set up for, if any. */
  readonly scheduler?: SchedulerName | undefined;
  /** The key of an annotation that the job is always submitted with. */
  readonly annotation?: string | undefined;
}

/** One training job in a namespace of its own, and all that its users and nodes do to it. */
export class TrainingWorkload implements Workload {
  readonly namespace: string;
  readonly operator: OperatorIdentity;
  readonly resource: JobKind['resource'];
  readonly writes: Workload['writes'];
  readonly kubelet: RandomKubelet;
  readonly gangScheduler: GangScheduler | undefined;
  readonly progress: Progress;
  readonly #env: TestEnv;
  readonly #jobKind: JobKind;
  readonly #annotation: string | undefined;
  readonly #desired: DesiredJobState;
  readonly #weights: Record<ChangeKind, number>;
  #edits = 0;

  constructor(env: TestEnv, { jobKind, namespace, operator, scheduler, annotation }: TrainingSetup) {
    const { history, clock, random } = env;
    this.namespace = namespace;
    this.operator = operator;
    this.resource = jobKind.resource;
    this.writes = jobWrites(jobKind, scheduler !== undefined);
    const node = new FaultyNode(env, namespace);
    this.kubelet = new RandomKubelet(env, namespace, trainingProgram(env, node.processes), node);
    this.gangScheduler = scheduler && new GangScheduler(env, scheduler, namespace);
    this.progress = new Progress(clock);
    this.#env = env;
    this.#jobKind = jobKind;
    this.#annotation = annotation;
    this.#desired = new DesiredJobState(env, jobKind, namespace, this.kubelet, this.gangScheduler?.podGroups);
    this.#weights = random.skew(CHANGES);
    checkJobRules(env, jobKind, namespace, node);
    checkProcesses(env, jobKind, namespace, node);
    checkBoundedWrites(env, namespace, this.progress);
    deleteUnseenChildren(env, jobKind, namespace);
    deleteStrandedPods(env, namespace, this.kubelet, this.progress);
    history.on(Pods, namespace, ({ object: pod, before }) => {
      if (pod.status?.phase === 'Running') this.progress.reach(pod.metadata.name);
      if (!before && pod.spec?.affinity) env.count('pods that avoid a node');
    });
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

  async start(): Promise<void> {
    const { client, random, note, count } = this.#env;
    const job = randomJob(
      random,
      this.#jobKind,
      this.namespace,
      this.gangScheduler !== undefined,
      this.#annotation,
    );
    note(`${this.namespace}: submitting ${JSON.stringify([job.kind, job.metadata?.annotations, job.spec])}`);
    await ignoreFailure(
      client.create(this.resource, job).then(() => {
        for (const what of [job.kind, ...Object.keys(job.metadata?.annotations ?? {})])
          count(`submitted: ${what}`);
      }),
    );
  }

  async changeSomething(): Promise<void> {
    const { history, random, note } = this.#env;
    this.progress.restart();
    const job = history.get(this.resource, this.namespace, JOB);
    if (!job) return this.start();
    const change =
      finalCondition(job) && random.chance(0.3) ? 'the job is re-created' : random.weighted(this.#weights);
    if (job.spec?.runPolicy?.suspend && random.chance(0.6)) {
      note(`${this.namespace}: the job is resumed`);
      return ignoreFailure(this.#edit({ spec: { runPolicy: { suspend: false } } }));
    }
    note(`${this.namespace}: ${change}`);
    const pod = random.pick(
      history.all(Pods, this.namespace).filter((each) => controllerOf(each) && !isTerminating(each)),
    );
    await ignoreFailure(
      Promise.all([this.#changeJob(change, job), pod && this.#changePod(change, job, pod)]),
    );
  }

  /** Other programs' objects are deleted by timers. */
  async stopActivity(): Promise<void> {}

  difference(): string | undefined {
    const difference = this.#desired.difference();
    return difference && `in ${this.namespace}, ${difference}`;
  }

  holdup(): Holdup | undefined {
    return this.#desired.holdup();
  }

  /** Another program's object holds one of the job's names only for a while. */
  #removeIfForeign(resource: Resource, object: Stored<KubeObject>): void {
    const { clock, random } = this.#env;
    if (controllerOf(object)) return;
    clock.after(
      random.duration(1000, 10_000),
      () => void retryUntilAnswered(clock, () => this.#delete(resource, object)),
    );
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
        return this.#edit({
          metadata: { annotations: { 'muster/restart-requested': String(++this.#edits) } },
        });
      case 'the job is annotated':
        return this.#edit({ metadata: { annotations: { note: String(++this.#edits) } } });
      case 'an annotation is switched': {
        const [key, value] = random.pick([SWITCHED_ANNOTATIONS[0], ...SWITCHED_ANNOTATIONS]);
        const isOn = job.metadata.annotations?.[key] !== undefined;
        this.#env.count(`switched ${isOn ? 'off' : 'on'}: ${key}`);
        return this.#edit({ metadata: { annotations: { [key]: isOn ? null : value } } });
      }
      case 'the job is re-created':
        await this.#delete(this.resource, job);
        return this.start();
      case 'a Service is deleted':
      case "another program takes a Service's name": {
        const service = random.pick(history.all(Services, this.namespace));
        if (!service) return undefined;
        await this.#delete(Services, service);
        if (change === 'a Service is deleted') return undefined;
        return this.#env.client.create(Services, {
          metadata: { namespace: this.namespace, name: service.metadata.name },
          spec: { clusterIP: 'None', selector: { app: 'foreign' } },
        });
      }
      default:
        return undefined;
    }
  }

  async #changePod(change: ChangeKind, job: Job, pod: Stored<Pod>): Promise<unknown> {
    const { history, logs, random } = this.#env;
    switch (change) {
      case 'a pod is killed':
        return this.kubelet.exit(pod, 137);
      case 'a pod fails permanently':
        return this.kubelet.exit(pod, 1);
      case 'a pod is evicted by its node':
        return this.kubelet.evict(pod);
      case 'a container crashes':
        return pod.spec?.restartPolicy === 'OnFailure' ? this.kubelet.crash(pod) : undefined;
      case 'a pod goes silent':
        return logs.silence(pod);
      case 'all pods go silent':
        if (!annotationOf(job, 'stall-timeout')) return undefined;
        return history.all(Pods, this.namespace).forEach((each) => logs.silence(each));
      case 'a log is rotated':
        return this.kubelet.wrappedContainerOf(pod)?.rotate();
      case 'a log cannot be read': {
        // A log that is never readable again would rightly hide a stall for ever.
        const isForGood = random.chance(0.3) && !annotationOf(job, 'stall-timeout');
        return this.kubelet
          .wrappedContainerOf(pod)
          ?.hide(isForGood ? Infinity : random.duration(1000, 25_000));
      }
      case 'a pod succeeds':
        return this.kubelet.exit(pod, 0);
      case 'a pod is deleted':
        return this.#delete(Pods, pod);
      case 'a pod is force-deleted':
        return this.#delete(Pods, pod, { gracePeriodSeconds: 0 });
      case "another program takes a pod's name":
        await this.#delete(Pods, pod, { gracePeriodSeconds: 0 });
        return this.#env.client.create(Pods, {
          metadata: { namespace: this.namespace, name: pod.metadata.name },
          spec: { nodeName: nodeOf(this.namespace), containers: [{ name: 'foreign', image: 'foreign' }] },
        });
      default:
        return undefined;
    }
  }

  #edit(body: object): Promise<unknown> {
    return this.#env.client.patch(
      this.resource,
      { namespace: this.namespace, name: JOB },
      { type: 'merge', body },
    );
  }

  #delete(resource: Resource, { metadata }: Stored<KubeObject>, options?: DeleteOptions): Promise<unknown> {
    this.#env.deletedByOthers.add(metadata.uid);
    return this.#env.client.delete(resource, metadata, { ...options, uid: metadata.uid });
  }
}
