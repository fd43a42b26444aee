import { sleep, timestamp } from '@muster/controller-runtime';
import { Pods, type Stored } from '@muster/kube-client';
import type { ContainerState, Pod, PodStatus } from '@muster/kubernetes-api/core/v1';
import { beginsDeletion } from './history.ts';
import { persist, type Stage } from './stage.ts';

/** What runs in the pods. */
export interface Runtime {
  started(pod: Stored<Pod>, ip: string): void;
  stopped(pod: Stored<Pod>): void;
}

interface Slot {
  readonly ip: string;
  phase: 'Pending' | 'Running' | 'Ended';
  restarts: number;
  /** A pod's reports go one after another. */
  work: Promise<void>;
}

/** Plays the kubelet for one namespace: it starts pods, reports their ends, and confirms their deletion. */
export class Kubelet {
  readonly #stage: Stage;
  readonly #runtime: Runtime | undefined;
  readonly #slots = new Map<string, Slot>();

  constructor(stage: Stage, namespace: string, runtime?: Runtime) {
    this.#stage = stage;
    this.#runtime = runtime;
    const { history, clock, dice, network } = stage;
    history.on(Pods, namespace, (change) => {
      const { object: pod, before, after } = change;
      if (!after) {
        this.#slots.delete(pod.metadata.uid);
        runtime?.stopped(pod);
      } else if (!before) {
        const slot: Slot = {
          ip: network.newAddress(),
          phase: 'Pending',
          restarts: 0,
          work: Promise.resolve(),
        };
        this.#slots.set(pod.metadata.uid, slot);
        clock.after(dice.duration(20, 3000), () => this.#queue(pod, () => this.#run(pod, slot)));
      } else if (beginsDeletion(change)) {
        clock.after(dice.duration(20, 6000), () => this.#queue(pod, (slot) => this.#reap(pod, slot)));
      }
    });
  }

  /** Ends the pod, as its program would. */
  exit(pod: Stored<Pod>, exitCode: number, status?: PodStatus): void {
    this.#queue(pod, (slot) => this.#end(pod, slot, exitCode, status));
  }

  /** Kills its container, and starts that again in place. */
  crash(pod: Stored<Pod>): void {
    const { clock, dice } = this.#stage;
    this.#queue(pod, async (slot) => {
      if (slot.phase !== 'Running') return;
      this.#runtime?.stopped(pod);
      slot.phase = 'Pending';
      slot.restarts += 1;
      await this.#report(pod, slot, 'Running', { waiting: { reason: 'CrashLoopBackOff' } });
      await sleep(clock, dice.duration(100, 5000));
      await this.#run(pod, slot);
    });
  }

  #queue({ metadata }: Stored<Pod>, step: (slot: Slot) => Promise<void>): void {
    const slot = this.#slots.get(metadata.uid);
    if (slot) slot.work = slot.work.then(() => (this.#slots.has(metadata.uid) ? step(slot) : undefined));
  }

  #isWanted({ metadata: { namespace, name, uid } }: Stored<Pod>): boolean {
    const live = this.#stage.history.get(Pods, namespace, name)?.metadata;
    return live?.uid === uid && !live.deletionTimestamp;
  }

  async #run(pod: Stored<Pod>, slot: Slot): Promise<void> {
    if (slot.phase !== 'Pending' || !this.#isWanted(pod)) return;
    slot.phase = 'Running';
    const running = { startedAt: timestamp(this.#stage.clock.now()) };
    if ((await this.#report(pod, slot, 'Running', { running })) && this.#isWanted(pod))
      this.#runtime?.started(pod, slot.ip);
  }

  async #end(pod: Stored<Pod>, slot: Slot, exitCode: number, status?: PodStatus): Promise<void> {
    if (slot.phase !== 'Running') return;
    slot.phase = 'Ended';
    this.#runtime?.stopped(pod);
    const [phase, reason] = exitCode === 0 ? ['Succeeded', 'Completed'] : ['Failed', 'Error'];
    const terminated = { exitCode, reason, finishedAt: timestamp(this.#stage.clock.now()) };
    await this.#report(pod, slot, phase, { terminated }, status);
  }

  async #reap(pod: Stored<Pod>, slot: Slot): Promise<void> {
    const { client, clock, dice } = this.#stage;
    // A program that is told to stop may exit cleanly, which is no success.
    await this.#end(pod, slot, dice.pick([0, 137, 143]));
    await sleep(clock, dice.duration(5, 1000));
    await persist(clock, () =>
      client.delete(Pods, pod.metadata, { uid: pod.metadata.uid, gracePeriodSeconds: 0 }),
    );
  }

  #report(
    pod: Stored<Pod>,
    slot: Slot,
    phase: string,
    state: ContainerState,
    more?: PodStatus,
  ): Promise<boolean> {
    const { client, clock } = this.#stage;
    const ready = state.running !== undefined;
    const status: PodStatus = {
      phase,
      podIP: slot.ip,
      conditions: [
        { type: 'Ready', status: ready ? 'True' : 'False', lastTransitionTime: timestamp(clock.now()) },
      ],
      containerStatuses: pod.spec?.containers.map(({ name, image = '' }) => ({
        name,
        image,
        imageID: '',
        ready,
        restartCount: slot.restarts,
        state,
      })),
      ...more,
    };
    const body = { metadata: { uid: pod.metadata.uid }, status };
    return persist(clock, () =>
      client.patch(Pods, pod.metadata, { type: 'merge', body }, { subresource: 'status' }),
    );
  }
}
