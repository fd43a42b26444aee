import { KUEUE_PATCH_MANAGER, type RuntimeObject, TrainingRuntime, TrainJob } from '@muster/crd-schema';
import { Pods } from '@muster/kube-client';
import { isTerminating } from '@muster/labels';
import type { TestEnv } from '../env/env.ts';
import { RandomKubelet } from '../env/kubelet.ts';
import { FaultyNode } from '../env/node.ts';
import { ignoreFailure } from '../env/requests.ts';
import type { Write } from '../env/webhooks.ts';
import type { Holdup, OperatorIdentity, Workload } from '../env/workload.ts';
import { checkBoundedWrites } from '../rules/bounded-writes.ts';
import { Progress } from '../rules/progress.ts';
import { checkProcesses } from '../training/check-processes.ts';
import { Disruptions, DISRUPTIONS } from '../training/disruptions.ts';
import { GangScheduler } from '../training/gang-scheduler.ts';
import { JOB, recordOf } from '../training/jobs.ts';
import { trainingProgram } from '../training/program.ts';
import { SWITCHED_ANNOTATIONS } from '../training/random-job.ts';
import { deleteStrandedPods } from '../training/stranded-pods.ts';
import { deleteUnseenChildren } from '../training/unseen-children.ts';
import { checkTrainJobRules } from './check-rules.ts';
import { DesiredTrainJobState } from './desired-state.ts';
import { conditionOf, finalCondition, type Job } from './layout.ts';
import { type JobSetup, randomTrainJob, RUNTIME } from './random-job.ts';

/** What can happen to a TrainJob, with its weight in the random choice. */
const CHANGES = {
  ...DISRUPTIONS,
  'a pod fails permanently': 2,
  'all pods go silent': 0,
  'all pods succeed': 4,
  'the job is suspended': 4,
  'a restart is requested': 2,
  'an annotation is switched': 2,
  'the runtime is edited': 2,
  'the runtime is deleted': 1,
  'the job is re-created': 1,
};

type ChangeKind = keyof typeof CHANGES;

const writes = (resource: string, ...verbs: Write['verb'][]): Write[] =>
  verbs.map((verb) => ({ verb, resource }));

/** One TrainJob and its runtime in a namespace of their own, and all that users, Kueue and nodes do to them. */
export class TrainJobWorkload implements Workload {
  readonly namespace: string;
  readonly operator: OperatorIdentity;
  readonly resource = TrainJob;
  readonly writes: Workload['writes'];
  readonly hasWaitsInRecord = true;
  readonly kubelet: RandomKubelet;
  readonly gangScheduler: GangScheduler | undefined;
  readonly progress: Progress;
  readonly #env: TestEnv;
  readonly #desired: DesiredTrainJobState;
  readonly #disruptions: Disruptions;
  readonly #weights: Record<ChangeKind, number>;
  /** Every job of one run has the same spec, since a new job may meet any version of the runtime. */
  readonly #manifests: ReturnType<typeof randomTrainJob>;
  #edits = 0;

  constructor(env: TestEnv, setup: JobSetup & { readonly operator: OperatorIdentity }) {
    const { history, clock, random } = env;
    const { namespace, operator, scheduler } = setup;
    this.namespace = namespace;
    this.operator = operator;
    this.writes = [
      { verb: 'create', resource: 'pods' },
      ...writes('pods', 'create', 'create', 'delete', 'delete', 'patch'),
      ...writes(TrainJob.plural, 'patch', 'patch'),
      ...writes(`${TrainJob.plural}/status`, 'patch', 'patch'),
      ...writes('services', 'create'),
      ...writes('configmaps', 'create'),
      ...(scheduler ? writes('podgroups', 'create') : []),
    ];
    const node = new FaultyNode(env, namespace);
    this.kubelet = new RandomKubelet(env, namespace, trainingProgram(env, node.processes), node);
    this.gangScheduler = scheduler && new GangScheduler(env, scheduler, namespace);
    this.progress = new Progress(clock);
    this.#env = env;
    this.#manifests = randomTrainJob(random, setup);
    const desired = new DesiredTrainJobState(env, namespace, this.kubelet, this.gangScheduler?.podGroups);
    this.#desired = desired;
    this.#weights = random.skew(CHANGES);
    this.#disruptions = new Disruptions(env, namespace, this.kubelet);

    const staying = (job: Job): string[] => {
      const layout = conditionOf(job, 'Suspended') ? undefined : desired.layoutOf(job);
      const removing = layout?.namesIn(recordOf(job).removing);
      return layout?.groups.flatMap(({ pods }) => pods.filter((name) => !removing?.includes(name))) ?? [];
    };
    checkTrainJobRules(env, namespace, node.processes);
    checkProcesses(env, { resource: TrainJob, staying }, namespace, node);
    checkBoundedWrites(env, namespace, this.progress);
    deleteUnseenChildren(env, namespace, (name) => desired.needs(name));
    deleteStrandedPods(env, namespace, this.kubelet, this.progress);
    history.on(Pods, namespace, ({ object: pod }) => {
      if (pod.status?.phase === 'Running') this.progress.reach(pod.metadata.name);
    });
    // Most initializers finish by themselves. In the other runs the job waits until a change ends them.
    if (random.chance(0.9))
      node.processes.follow({
        started: ({ pod }) =>
          void (
            pod.metadata.name.includes('-initializer-') &&
            clock.after(random.duration(100, 4000), () => this.kubelet.exit(pod, 0))
          ),
      });
  }

  async start(): Promise<void> {
    const { client, clock, random, note, count } = this.#env;
    const { job, runtime, features } = this.#manifests;
    note(
      `${this.namespace}: submitting ${JSON.stringify([job.metadata?.annotations, job.spec, runtime.metadata?.annotations, runtime.spec])}`,
    );
    if (random.chance(0.85)) await this.#applyRuntime();
    else clock.after(random.duration(100, 8000), () => void this.#applyRuntime());
    await ignoreFailure(
      client.create(TrainJob, job).then(() => features.forEach((each) => count(`submitted: ${each}`))),
    );
  }

  async changeSomething(): Promise<void> {
    const { history, random, note } = this.#env;
    this.progress.restart();
    const job = history.get(TrainJob, this.namespace, JOB);
    if (!job) return this.start();
    const change =
      finalCondition(job) && random.chance(0.3) ? 'the job is re-created' : random.weighted(this.#weights);
    if (job.spec?.suspend && random.chance(0.6)) return ignoreFailure(this.#resume(job));
    note(`${this.namespace}: ${change}`);
    const pod = this.#disruptions.pickPod();
    await ignoreFailure(
      Promise.all([this.#changeJob(change, job), pod && this.#disruptions.changePod(change, pod, false)]),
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

  /** As Kueue does, it first places the job anew if the status says that its pods have stopped. */
  async #resume(job: Job): Promise<void> {
    const { note, count } = this.#env;
    const jobs = job.status?.jobsStatus ?? [];
    if (conditionOf(job, 'Suspended') && jobs.length > 0 && jobs.every(({ active }) => active === 0)) {
      const spec = { nodeSelector: { flavor: String(++this.#edits) } };
      const replicatedJobs = jobs.map(({ name }) => ({ name, template: { spec: { template: { spec } } } }));
      note(`${this.namespace}: the job is placed on flavor ${this.#edits}`);
      count('jobs patched while suspended');
      await this.#edit({
        spec: {
          runtimePatches: [
            { manager: KUEUE_PATCH_MANAGER, trainingRuntimeSpec: { template: { spec: { replicatedJobs } } } },
          ],
        },
      });
    }
    note(`${this.namespace}: the job is resumed`);
    await this.#edit({ spec: { suspend: false } });
  }

  async #changeJob(change: ChangeKind, job: Job): Promise<unknown> {
    const { client, history, random, count } = this.#env;
    switch (change) {
      case 'all pods succeed':
        return history
          .all(Pods, this.namespace)
          .forEach((pod) => isTerminating(pod) || this.kubelet.exit(pod, 0));
      case 'the job is suspended':
        return this.#edit({ spec: { suspend: true } });
      case 'a restart is requested':
        return this.#edit({
          metadata: { annotations: { 'muster/restart-requested': String(++this.#edits) } },
        });
      case 'an annotation is switched': {
        if (!this.#manifests.features.includes('whole-job restarts')) return undefined;
        const [key, value] = random.pick([SWITCHED_ANNOTATIONS[0], ...SWITCHED_ANNOTATIONS]);
        return this.#edit({
          metadata: { annotations: { [key]: job.metadata.annotations?.[key] ? null : value } },
        });
      }
      case 'the runtime is edited':
        count('runtimes edited under a job');
        return this.#applyRuntime(++this.#edits);
      case 'the runtime is deleted':
        count('runtimes deleted under a job');
        return client.delete(TrainingRuntime, { namespace: this.namespace, name: RUNTIME });
      case 'the job is re-created':
        await this.#disruptions.delete(TrainJob, job);
        return this.start();
      default:
        return this.#disruptions.changeService(change);
    }
  }

  /** Each version has other images, by which a pod shows which one it came from. */
  async #applyRuntime(version = 0): Promise<void> {
    const { client, history } = this.#env;
    const runtime = JSON.parse(
      JSON.stringify(this.#manifests.runtime).replaceAll('version:0', `version:${version}`),
    ) as RuntimeObject;
    const stored = history.get(TrainingRuntime, this.namespace, RUNTIME);
    await ignoreFailure(
      stored
        ? client.replace(TrainingRuntime, { ...stored, spec: runtime.spec })
        : client.create(TrainingRuntime, runtime),
    );
  }

  #edit(body: object): Promise<unknown> {
    return this.#env.client.patch(
      TrainJob,
      { namespace: this.namespace, name: JOB },
      { type: 'merge', body },
    );
  }
}
