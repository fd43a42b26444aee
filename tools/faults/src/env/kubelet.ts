import { sleep } from '@muster/controller-runtime';
import {
  exitedStatus,
  FakeKubelet,
  runningStatus,
  type StatusDetails,
  waitingStatus,
} from '@muster/fake-kubelet';
import { Pods, type Stored } from '@muster/kube-client';
import type { Pod, PodStatus } from '@muster/kubernetes-api/core/v1';
import type { TestEnv } from './env.ts';
import { beginsDeletion } from './history.ts';
import { retryUntilAnswered } from './requests.ts';

/** A model of the program that runs in the pods. */
export interface PodProgram {
  started(pod: Stored<Pod>, ip: string): void;
  stopped(pod: Stored<Pod>): void;
}

interface PodState {
  readonly ip: string;
  phase: 'Pending' | 'Running' | 'Ended';
  restarts: number;
  /** The end of the pod's queue of steps, which run one after another. */
  work: Promise<void>;
}

/** Drives the fake kubelet for one namespace: it starts pods and finishes their deletion, each after a random delay. */
export class RandomKubelet {
  readonly #env: TestEnv;
  readonly #kubelet: FakeKubelet;
  readonly #program: PodProgram | undefined;
  /** By uid. */
  readonly #states = new Map<string, PodState>();

  constructor(env: TestEnv, namespace: string, program?: PodProgram) {
    const { client, history, clock, random, network } = env;
    this.#env = env;
    this.#kubelet = new FakeKubelet(client);
    this.#program = program;
    history.on(Pods, namespace, (change) => {
      const { object: pod, before, after } = change;
      if (!after) {
        this.#states.delete(pod.metadata.uid);
        program?.stopped(pod);
      } else if (!before) {
        const ip = network.newAddress();
        this.#states.set(pod.metadata.uid, { ip, phase: 'Pending', restarts: 0, work: Promise.resolve() });
        clock.after(random.duration(20, 3000), () => this.#queue(pod, (state) => this.#run(pod, state)));
      } else if (beginsDeletion(change)) {
        clock.after(random.duration(20, 6000), () =>
          this.#queue(pod, (state) => this.#terminate(pod, state)),
        );
      }
    });
  }

  /** Ends the pod, as its program would. `status` adds to what is reported. */
  exit(pod: Stored<Pod>, exitCode: number, status?: PodStatus): void {
    this.#queue(pod, (state) => this.#end(pod, state, exitCode, status));
  }

  /** Kills the pod's container, and starts it again in the same pod. */
  crash(pod: Stored<Pod>): void {
    const { clock, random } = this.#env;
    this.#queue(pod, async (state) => {
      if (state.phase !== 'Running') return;
      this.#program?.stopped(pod);
      state.phase = 'Pending';
      state.restarts += 1;
      await this.#report(pod, waitingStatus(pod, { reason: 'CrashLoopBackOff' }, this.#details(state)));
      await sleep(clock, random.duration(100, 5000));
      await this.#run(pod, state);
    });
  }

  #queue({ metadata: { uid } }: Stored<Pod>, step: (state: PodState) => Promise<void>): void {
    const state = this.#states.get(uid);
    if (state) state.work = state.work.then(() => (this.#states.has(uid) ? step(state) : undefined));
  }

  #isLive({ metadata: { namespace, name, uid } }: Stored<Pod>): boolean {
    const live = this.#env.history.get(Pods, namespace, name)?.metadata;
    return live?.uid === uid && !live.deletionTimestamp;
  }

  async #run(pod: Stored<Pod>, state: PodState): Promise<void> {
    if (state.phase !== 'Pending' || !this.#isLive(pod)) return;
    state.phase = 'Running';
    if ((await this.#report(pod, runningStatus(pod, this.#details(state)))) && this.#isLive(pod))
      this.#program?.started(pod, state.ip);
  }

  async #end(pod: Stored<Pod>, state: PodState, exitCode: number, status?: PodStatus): Promise<void> {
    if (state.phase !== 'Running') return;
    state.phase = 'Ended';
    this.#program?.stopped(pod);
    await this.#report(pod, { ...exitedStatus(pod, exitCode, this.#details(state)), ...status });
  }

  async #terminate(pod: Stored<Pod>, state: PodState): Promise<void> {
    const { clock, random } = this.#env;
    // A program that is told to stop may exit with 0, and the operator must not take that for a success.
    await this.#end(pod, state, random.pick([0, 137, 143]));
    await sleep(clock, random.duration(5, 1000));
    await retryUntilAnswered(clock, () => this.#kubelet.finishDeletion(pod));
  }

  #details({ ip, restarts }: PodState): StatusDetails {
    return { at: this.#env.clock.now(), podIP: ip, restartCount: restarts };
  }

  /** Resolves to true unless the pod no longer exists. */
  #report(pod: Stored<Pod>, status: PodStatus): Promise<boolean | undefined> {
    return retryUntilAnswered(this.#env.clock, () => this.#kubelet.setStatus(pod, status));
  }
}
