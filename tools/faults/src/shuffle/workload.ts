import { sleep } from '@muster/controller-runtime';
import { ConfigMaps, type KubeObject, Pods, type Resource, Services, type Stored } from '@muster/kube-client';
import { isTerminating } from '@muster/labels';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import { Kubelet } from '../stage/kubelet.ts';
import { attempt, persist, type Stage, type Workload } from '../stage/stage.ts';
import { refereeServers } from './referee.ts';
import { confMap, drawService, isServer, SERVICE, ShuffleServices } from './service.ts';
import { Uniffle } from './uniffle.ts';
import { lackOfService } from './wanted.ts';

const ACTS = {
  'the servers are upgraded': 4,
  'the servers are scaled': 4,
  'a server is deleted': 4,
  'a server is evicted': 2,
  'a request is withdrawn': 2,
  'a server is forced out': 0.5,
  'a server crashes': 2,
  'a coordinator crashes': 1,
  'a coordinator is deleted': 1,
  'a Service is deleted': 1,
  'the service is annotated': 2,
  'the service is deleted': 1,
};

type Act = keyof typeof ACTS;

const EVICTOR_RETRY_MS = 5000;

/** One shuffle service in a namespace of its own, its applications, and all that users and nodes do to it. */
export class ShuffleWorkload implements Workload {
  readonly #stage: Stage;
  readonly #namespace: string;
  readonly #uniffle: Uniffle;
  readonly #kubelet: Kubelet;
  readonly #acts: Record<Act, number>;
  readonly #byOthers = new Set<string>();
  #edits = 0;
  #isBusy = true;

  constructor(stage: Stage, namespace: string) {
    this.#stage = stage;
    this.#namespace = namespace;
    this.#acts = stage.dice.skew(ACTS);
    this.#uniffle = new Uniffle(stage, namespace);
    // Before the kubelet, so that it sees a process that a deletion is about to end.
    refereeServers(stage, namespace, this.#uniffle, this.#byOthers);
    this.#kubelet = new Kubelet(stage, namespace, this.#uniffle);
  }

  async start(): Promise<void> {
    const { client, clock } = this.#stage;
    await persist(clock, () => client.create(ConfigMaps, confMap(this.#namespace)));
    await this.#submit();
    void this.#runApplications();
  }

  async meddle(): Promise<void> {
    const { history, dice, note } = this.#stage;
    const service = history.get(ShuffleServices, this.#namespace, SERVICE);
    if (!service) return this.#submit();
    const act = dice.weighted(this.#acts);
    note(`${this.#namespace}: ${act}`);
    const pods = history.all(Pods, this.#namespace).filter((pod) => !isTerminating(pod));
    const pod = dice.pick(pods.filter((each) => isServer(each) !== act.startsWith('a coordinator')));
    await attempt(Promise.all([this.#meddleWithService(act, service), pod && this.#meddleWithPod(act, pod)]));
  }

  async relent(): Promise<void> {
    this.#isBusy = false;
  }

  lack(): string | undefined {
    const lack = lackOfService(this.#stage.history, this.#namespace);
    return lack && `in ${this.#namespace}, ${lack}`;
  }

  async #submit(): Promise<void> {
    const { client, clock, note } = this.#stage;
    const service = drawService(this.#stage, this.#namespace);
    note(`${this.#namespace}: submitting a shuffle service`);
    await persist(clock, () => client.create<KubeObject>(ShuffleServices, service));
  }

  async #runApplications(): Promise<void> {
    const { clock, dice } = this.#stage;
    while (this.#isBusy) {
      this.#uniffle.submit();
      await sleep(clock, dice.duration(300, 4000));
    }
  }

  async #meddleWithService(act: Act, service: Stored<KubeObject>): Promise<unknown> {
    const { history, dice } = this.#stage;
    const sync = (shuffleServer: object): Promise<unknown> =>
      this.#patch(ShuffleServices, SERVICE, { spec: { shuffleServer: { ...shuffleServer, sync: true } } });
    switch (act) {
      case 'the servers are upgraded': {
        const type = dice.pick(['FullUpgrade', 'FullUpgrade', 'PartitionUpgrade', 'FullRestart']);
        // Few tags, so that some upgrades are rollbacks.
        const upgradeStrategy = { type, partition: type === 'PartitionUpgrade' ? 1 : null };
        return sync({ image: `uniffle:v${dice.between(0, 2)}`, upgradeStrategy });
      }
      case 'the servers are scaled':
        return sync({ replicas: dice.between(1, 3) });
      case 'the service is annotated':
        return this.#patch(ShuffleServices, SERVICE, {
          metadata: { annotations: { note: String(++this.#edits) } },
        });
      case 'the service is deleted':
        return this.#delete(ShuffleServices, service);
      case 'a Service is deleted': {
        const chosen = dice.pick(history.all(Services, this.#namespace));
        return chosen && this.#delete(Services, chosen);
      }
      default:
        return undefined;
    }
  }

  async #meddleWithPod(act: Act, pod: Stored<Pod>): Promise<unknown> {
    const { name, uid } = pod.metadata;
    const annotate = (annotations: object): Promise<unknown> =>
      this.#patch(Pods, name, { metadata: { uid, annotations } });
    switch (act) {
      case 'a server is deleted':
      case 'a coordinator is deleted':
        return this.#delete(Pods, pod);
      case 'a server is evicted':
        // What the webhook notes of a refused eviction.
        await annotate({ 'muster/drain': 'true', 'muster/evicting': 'true' });
        return void this.#keepEvicting(pod);
      case 'a request is withdrawn':
        return annotate({ 'muster/drain': null, 'muster/evicting': null });
      case 'a server is forced out':
        return annotate({ 'muster/drain': 'true', 'muster/force-delete': 'true' });
      case 'a server crashes':
      case 'a coordinator crashes':
        return this.#kubelet.crash(pod);
      default:
        return undefined;
    }
  }

  async #keepEvicting(pod: Stored<Pod>): Promise<void> {
    const { history, clock } = this.#stage;
    for (;;) {
      await sleep(clock, EVICTOR_RETRY_MS);
      const live = history.get(Pods, this.#namespace, pod.metadata.name)?.metadata;
      if (live?.uid !== pod.metadata.uid || !live.annotations?.['muster/evicting']) return;
      await attempt(this.#delete(Pods, pod));
    }
  }

  #patch(resource: Resource, name: string, body: object): Promise<unknown> {
    return this.#stage.client.patch(resource, { namespace: this.#namespace, name }, { type: 'merge', body });
  }

  #delete(resource: Resource, { metadata }: Stored<KubeObject>): Promise<unknown> {
    this.#byOthers.add(metadata.uid);
    return this.#stage.client.delete(resource, metadata, { uid: metadata.uid });
  }
}
