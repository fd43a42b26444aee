import { sleep } from '@muster/controller-runtime';
import type { ShuffleService } from '@muster/crd-schema';
import { type KubeObject, Pods, type Resource, Services, type Stored } from '@muster/kube-client';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import { isTerminating } from '@muster/labels';
import type { TestEnv } from '../env/env.ts';
import { RandomKubelet } from '../env/kubelet.ts';
import { ignoreFailure } from '../env/requests.ts';
import type { Holdup, OperatorIdentity, Workload } from '../env/workload.ts';
import { checkBoundedWrites } from '../rules/bounded-writes.ts';
import { Progress } from '../rules/progress.ts';
import { checkShuffleRules } from './check-rules.ts';
import { ConfigMapUser } from './config-map-changes.ts';
import { shuffleServiceDifference } from './desired-state.ts';
import { isServer, randomShuffleService, recordOf, SERVICE, ShuffleServices } from './service.ts';
import { type Release, RELEASES } from './uniffle-replies.ts';
import { Uniffle } from './uniffle.ts';

/** What can happen to a shuffle service, with its weight in the random choice. */
const CHANGES = {
  'the shuffle servers are upgraded': 4,
  'the shuffle servers are scaled': 4,
  'a shuffle server is deleted': 4,
  'a shuffle server is evicted': 2,
  'a drain request is withdrawn': 2,
  'a shuffle server is force-deleted': 0.5,
  'a shuffle server crashes': 2,
  'a coordinator crashes': 1,
  'a coordinator is deleted': 1,
  'the coordinators are scaled': 1,
  'a Service is deleted': 1,
  'a ConfigMap is changed': 2,
  'the shuffle service is annotated': 2,
  'the shuffle service is deleted': 1,
  'the shuffle service is deleted with a ConfigMap': 1,
};

type ChangeKind = keyof typeof CHANGES;

const WRITES = [
  { verb: 'patch', resource: ShuffleServices.plural },
  { verb: 'patch', resource: `${ShuffleServices.plural}/status` },
  { verb: 'patch', resource: 'pods' },
  { verb: 'delete', resource: 'pods' },
  { verb: 'create', resource: 'configmaps' },
  { verb: 'patch', resource: 'configmaps' },
  { verb: 'create', resource: 'statefulsets' },
  { verb: 'patch', resource: 'statefulsets' },
  { verb: 'create', resource: 'deployments' },
  { verb: 'delete', resource: 'deployments' },
  { verb: 'create', resource: 'services' },
] as const;

const EVICTOR_RETRY_MS = 5000;
const MAX_CHANGES_DURING_DRAINS = 3;

export interface ShuffleTimes {
  /** The values that the user gives to the expiry. */
  readonly expiriesMs: readonly [number, ...number[]];
  readonly longestApplicationMs: number;
}

/** Short enough for a run in real time. */
const SHORT_TIMES: ShuffleTimes = { expiriesMs: [4000, 4000, 12_000], longestApplicationMs: 12_000 };

/** One shuffle service in a namespace of its own, its applications, and all that users and nodes do to it. */
export class ShuffleWorkload implements Workload {
  readonly namespace: string;
  readonly operator: OperatorIdentity;
  readonly resource = ShuffleServices;
  readonly writes = WRITES;
  readonly kubelet: RandomKubelet;
  readonly progress: Progress;
  readonly #env: TestEnv;
  readonly #uniffle: Uniffle;
  readonly #release: Release;
  readonly #configMaps: ConfigMapUser;
  readonly #times: ShuffleTimes;
  readonly #weights: Record<ChangeKind, number>;
  #edits = 0;
  #isBusy = true;

  constructor(env: TestEnv, namespace: string, operator: OperatorIdentity, times = SHORT_TIMES) {
    const { random } = env;
    this.namespace = namespace;
    this.operator = operator;
    this.progress = new Progress(env.clock);
    this.#env = env;
    this.#weights = random.skew(CHANGES);
    this.#times = times;
    this.#release = random.pick(RELEASES);
    this.#configMaps = new ConfigMapUser(env, namespace, times.expiriesMs);
    this.#uniffle = new Uniffle(env, namespace, {
      release: this.#release,
      reloadMs: () => random.duration(50, 5000),
      registrationMs: () => random.duration(50, 3000),
      nodeTime: () => this.kubelet.node.now(),
    });
    // The checks subscribe before the kubelet does, so that they still see the process which a deletion is about to
    // end.
    checkShuffleRules(env, namespace, this.#uniffle);
    checkBoundedWrites(env, namespace, this.progress);
    this.kubelet = new RandomKubelet(env, namespace, this.#uniffle);
    env.history.on(Pods, namespace, ({ object: pod }) => {
      if (pod.status?.phase === 'Running') this.progress.reach(pod.metadata.name);
    });
    env.history.on(ShuffleServices, namespace, ({ object: service }) => {
      for (const { pod, step } of recordOf(service).drains) this.progress.reach(`${pod} ${step}`);
    });
    this.#changeConfigMapsDuringDrains(random.pick([0, 0.15, 0.4]));
  }

  async start(): Promise<void> {
    await this.#configMaps.create();
    await this.#submit();
    this.#configMaps.repairWhenUnusable(() => this.progress.restart());
    void this.#runApplications();
    if (this.#env.random.chance(0.5)) void this.#upgradeSoon();
  }

  async changeSomething(): Promise<void> {
    const { history, random, note } = this.#env;
    this.progress.restart();
    const service = history.get(ShuffleServices, this.namespace, SERVICE);
    if (!service) return this.#submit();
    const change = random.weighted(this.#weights);
    note(`${this.namespace}: ${change}`);
    const pods = history.all(Pods, this.namespace).filter((pod) => !isTerminating(pod));
    const pod = random.pick(pods.filter((each) => isServer(each) !== change.startsWith('a coordinator')));
    await ignoreFailure(
      Promise.all([this.#changeService(change, service), pod && this.#changePod(change, pod)]),
    );
  }

  async stopActivity(): Promise<void> {
    this.#isBusy = false;
  }

  difference(): string | undefined {
    const difference = shuffleServiceDifference(this.#env.history, this.namespace);
    return difference && `in ${this.namespace}, ${difference}`;
  }

  holdup(): Holdup | undefined {
    const { history } = this.#env;
    const owner = history.get(ShuffleServices, this.namespace, SERVICE);
    const difference = owner && shuffleServiceDifference(history, this.namespace);
    if (!owner || !difference) return undefined;
    return { owner, difference, isNamedInStatus: !!owner.status?.reason, isStatusFinal: false };
  }

  async #submit(): Promise<void> {
    const { client, note, count } = this.#env;
    const service = randomShuffleService(this.#env, this.namespace);
    const { annotations = {} } = service.metadata ?? {};
    note(`${this.namespace}: submitting a shuffle service with ${JSON.stringify(annotations)}`);
    await ignoreFailure(
      client.create<KubeObject>(ShuffleServices, service).then(() => {
        for (const key of Object.keys(annotations)) count(`submitted: ${key}`);
      }),
    );
  }

  /** Most other changes come too early, or are undone too soon, for an upgrade to drain several shuffle servers. */
  async #upgradeSoon(): Promise<void> {
    const { clock, history, random } = this.#env;
    await sleep(clock, random.between(5000, 8000));
    const service = history.get(ShuffleServices, this.namespace, SERVICE);
    if (!service || !this.#isBusy) return;
    this.progress.restart();
    await ignoreFailure(this.#changeService('the shuffle servers are upgraded', service));
  }

  /** A drain usually outlasts the other changes, so a few changes of the ConfigMaps follow its steps instead. */
  #changeConfigMapsDuringDrains(chancePerStep: number): void {
    const { history, clock, random } = this.#env;
    const stepsOf = (service: Stored<ShuffleService> | undefined): string[] =>
      service ? recordOf(service).drains.map(({ step }) => step) : [];
    let left = MAX_CHANGES_DURING_DRAINS;
    history.on(ShuffleServices, this.namespace, ({ before, after }) => {
      if (left === 0 || stepsOf(before).join() === stepsOf(after).join() || !random.chance(chancePerStep))
        return;
      left -= 1;
      clock.after(random.duration(1, 5000), () => {
        const [step] = stepsOf(history.get(ShuffleServices, this.namespace, SERVICE));
        if (!step) return;
        this.progress.restart();
        void this.#configMaps.changeSomething(`on ${this.#release}, in ${step}`);
      });
    });
  }

  async #runApplications(): Promise<void> {
    const { clock, random } = this.#env;
    // On a busy service every shuffle server has applications. On a quiet one, idle ones are queued behind the others.
    const share = random.pick([0.6, 0.6, 0.15]);
    while (this.#isBusy) {
      const ms = random.duration(500, this.#times.longestApplicationMs);
      this.#uniffle.submit(ms, (offered) => offered.filter(() => random.chance(share)));
      await sleep(clock, random.duration(300, 4000));
    }
  }

  async #changeService(change: ChangeKind, service: Stored<KubeObject>): Promise<unknown> {
    const { history, random } = this.#env;
    const sync = (shuffleServer: object): Promise<unknown> =>
      this.#patch(ShuffleServices, SERVICE, { spec: { shuffleServer: { ...shuffleServer, sync: true } } });
    switch (change) {
      case 'the shuffle servers are upgraded': {
        const type = random.pick(['FullUpgrade', 'FullUpgrade', 'PartitionUpgrade', 'FullRestart']);
        // There are few tags, so that some upgrades are rollbacks.
        const upgradeStrategy = { type, partition: type === 'PartitionUpgrade' ? 1 : null };
        return sync({ image: `uniffle:v${random.between(0, 2)}`, upgradeStrategy });
      }
      case 'the shuffle servers are scaled':
        return sync({ replicas: random.between(1, 3) });
      case 'the shuffle service is annotated':
        return this.#patch(ShuffleServices, SERVICE, {
          metadata: { annotations: { note: String(++this.#edits) } },
        });
      case 'the shuffle service is deleted':
        return this.#delete(ShuffleServices, service);
      case 'the shuffle service is deleted with a ConfigMap':
        await this.#delete(ShuffleServices, service);
        return this.#configMaps.changeSomething(
          'in a teardown',
          random.pick(['the ConfigMap is deleted', 'the exclude file is deleted']),
        );
      case 'a ConfigMap is changed':
        return this.#configMaps.changeSomething('at any time');
      case 'the coordinators are scaled':
        return this.#patch(ShuffleServices, SERVICE, {
          spec: { coordinator: { count: random.between(1, 2) } },
        });
      case 'a Service is deleted': {
        const chosen = random.pick(history.all(Services, this.namespace));
        return chosen && this.#delete(Services, chosen);
      }
      default:
        return undefined;
    }
  }

  async #changePod(change: ChangeKind, pod: Stored<Pod>): Promise<unknown> {
    const { name, uid } = pod.metadata;
    const annotate = (annotations: object): Promise<unknown> =>
      this.#patch(Pods, name, { metadata: { uid, annotations } });
    switch (change) {
      case 'a shuffle server is deleted':
      case 'a coordinator is deleted':
        return this.#delete(Pods, pod);
      case 'a shuffle server is evicted':
        // These are the annotations that the webhook sets when it refuses an eviction.
        await annotate({ 'muster/drain': 'true', 'muster/evicting': 'true' });
        return void this.#keepEvicting(pod);
      case 'a drain request is withdrawn':
        return annotate({ 'muster/drain': null, 'muster/evicting': null });
      case 'a shuffle server is force-deleted':
        return annotate({ 'muster/drain': 'true', 'muster/force-delete': 'true' });
      case 'a shuffle server crashes':
      case 'a coordinator crashes':
        return this.kubelet.crash(pod);
      default:
        return undefined;
    }
  }

  async #keepEvicting(pod: Stored<Pod>): Promise<void> {
    const { history, clock } = this.#env;
    for (;;) {
      await sleep(clock, EVICTOR_RETRY_MS);
      const live = history.get(Pods, this.namespace, pod.metadata.name)?.metadata;
      if (live?.uid !== pod.metadata.uid || !live.annotations?.['muster/evicting']) return;
      await ignoreFailure(this.#delete(Pods, pod));
    }
  }

  #patch(resource: Resource, name: string, body: object): Promise<unknown> {
    return this.#env.client.patch(resource, { namespace: this.namespace, name }, { type: 'merge', body });
  }

  #delete(resource: Resource, { metadata }: Stored<KubeObject>): Promise<unknown> {
    this.#env.deletedByOthers.add(metadata.uid);
    return this.#env.client.delete(resource, metadata, { uid: metadata.uid });
  }
}
