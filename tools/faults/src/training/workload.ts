import { Pods } from '@muster/kube-client';
import type { TestEnv } from '../env/env.ts';
import { RandomKubelet } from '../env/kubelet.ts';
import { FaultyNode } from '../env/node.ts';
import { ignoreFailure } from '../env/requests.ts';
import type { Holdup, OperatorIdentity, Workload } from '../env/workload.ts';
import { checkBoundedWrites } from '../rules/bounded-writes.ts';
import { Progress } from '../rules/progress.ts';
import { checkProcesses } from './check-processes.ts';
import { checkJobRules } from './check-rules.ts';
import { DesiredJobState } from './desired-state.ts';
import { Disruptions, DISRUPTIONS } from './disruptions.ts';
import { GangScheduler, type SchedulerName } from './gang-scheduler.ts';
import {
  annotationOf,
  finalCondition,
  JOB,
  type Job,
  type JobKind,
  replicaNames,
  stayingNames,
} from './jobs.ts';
import { jobWrites } from './operator-writes.ts';
import { trainingProgram } from './program.ts';
import { randomJob, SWITCHED_ANNOTATIONS } from './random-job.ts';
import { deleteStrandedPods } from './stranded-pods.ts';
import { deleteUnseenChildren } from './unseen-children.ts';

/** What can happen to a job, with its weight in the random choice. */
const CHANGES = {
  ...DISRUPTIONS,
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
  readonly #disruptions: Disruptions;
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
    checkProcesses(
      env,
      { resource: this.resource, staying: (job) => stayingNames(jobKind, job) },
      namespace,
      node,
    );
    checkBoundedWrites(env, namespace, this.progress);
    deleteUnseenChildren(env, namespace, (name) => {
      const job = history.get(this.resource, namespace, JOB);
      if (!job || finalCondition(job) || job.spec?.runPolicy?.suspend) return false;
      return name === JOB || replicaNames(jobKind, job).includes(name);
    });
    deleteStrandedPods(env, namespace, this.kubelet, this.progress);
    history.on(Pods, namespace, ({ object: pod, before }) => {
      if (pod.status?.phase === 'Running') this.progress.reach(pod.metadata.name);
      if (!before && pod.spec?.affinity) env.count('pods that avoid a node');
    });
    this.#disruptions = new Disruptions(env, namespace, this.kubelet);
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
    const pod = this.#disruptions.pickPod();
    await ignoreFailure(
      Promise.all([
        this.#changeJob(change, job),
        pod && this.#disruptions.changePod(change, pod, annotationOf(job, 'stall-timeout') !== undefined),
      ]),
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

  async #changeJob(change: ChangeKind, job: Job): Promise<unknown> {
    const { random } = this.#env;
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
        await this.#disruptions.delete(this.resource, job);
        return this.start();
      default:
        return this.#disruptions.changeService(change);
    }
  }

  #edit(body: object): Promise<unknown> {
    return this.#env.client.patch(
      this.resource,
      { namespace: this.namespace, name: JOB },
      { type: 'merge', body },
    );
  }
}
