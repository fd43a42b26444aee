import { isDeepStrictEqual } from 'node:util';
import { sleep } from '@muster/controller-runtime';
import {
  exitedStatus,
  FakeKubelet,
  runningStatus,
  type StatusDetails,
  waitingStatus,
} from '@muster/fake-kubelet';
import { Pods, type Stored } from '@muster/kube-client';
import type { ContainerState, Pod, PodStatus } from '@muster/kubernetes-api/core/v1';
import { isTerminating } from '@muster/labels';
import { type ContainerExit, hasWrapper, WrappedContainer } from '../wrapper/wrapped-container.ts';
import type { TestEnv } from './env.ts';
import { FaultyNode } from './node.ts';
import { retryUntilAnswered } from './requests.ts';

/** A model of the program that runs in the pods. */
export interface PodProgram {
  /** If not, the kubelet tries again later. */
  canStart(pod: Stored<Pod>): boolean;
  /** `nodeTime` is when, by the node's clock. */
  started(pod: Stored<Pod>, ip: string, nodeTime: number): void;
  stopped(pod: Stored<Pod>): void;
}

interface PodState {
  readonly pod: Stored<Pod>;
  readonly ip: string;
  /** With `SidecarsOnly` the first container has exited, and the others go on. */
  phase: 'Pending' | 'Running' | 'SidecarsOnly' | 'Ended';
  isTerminating?: boolean;
  /** Its first container, if that runs a wrapper. Such a container's status follows what happens in it, and comes late. */
  readonly wrapped: WrappedContainer | undefined;
  restarts: number;
  lastState?: ContainerState;
  reported?: PodStatus;
  /** The end of the pod's queue of steps, which run one after another. */
  work: Promise<void>;
}

export const CRASH_EXIT_CODE = 137;
const DEFAULT_SCHEDULER = 'default-scheduler';

const START_RETRY_MS = 3000;
const DEFAULT_GRACE_SECONDS = 30;
/** The kubelet gives the containers of a force-deleted pod this long, and those of one that it evicts. */
const SHORTEST_GRACE_SECONDS = 2;

const REJECTED: PodStatus = {
  phase: 'Failed',
  reason: 'UnexpectedAdmissionError',
  message: 'Pod was rejected: Allocate failed due to no healthy devices present',
};

/** Drives the fake kubelet for one namespace: it starts pods and finishes their deletion, each after a random delay. */
export class RandomKubelet {
  readonly node: FaultyNode;
  readonly #env: TestEnv;
  readonly #kubelet: FakeKubelet;
  readonly #program: PodProgram | undefined;
  /** By uid. */
  readonly #states = new Map<string, PodState>();

  constructor(env: TestEnv, namespace: string, program?: PodProgram, node = new FaultyNode(env, namespace)) {
    const { client, history } = env;
    this.node = node;
    this.#env = env;
    this.#kubelet = new FakeKubelet(client);
    this.#program = program;
    history.on(Pods, namespace, ({ object, before, after }) => {
      if (!after) return this.#forget(object);
      this.#sync(after);
      const annotations = [after, before ?? after].map(({ metadata }) => metadata.annotations);
      if (hasWrapper(after) && !isDeepStrictEqual(annotations[0], annotations[1])) this.#noticeChange(after);
    });
    history.onRestore(() => this.#resync(history.all(Pods, namespace)));
  }

  wrappedContainerOf({ metadata: { uid } }: Stored<Pod>): WrappedContainer | undefined {
    return this.#states.get(uid)?.wrapped;
  }

  /** Ends the pod's first container, as its program would. A pod with a sidecar goes on running. */
  exit(pod: Stored<Pod>, exitCode: number): void {
    if (hasWrapper(pod)) this.node.processes.in(pod)?.exit?.(exitCode);
    else this.#queue(pod, (state) => this.#exit(state, exitCode));
  }

  /** Ends the pod because its node is short of memory. */
  evict(pod: Stored<Pod>): void {
    const message = 'The node was low on resource: memory.';
    const conditions = [
      { type: 'DisruptionTarget', status: 'True', reason: 'TerminationByKubelet', message },
    ];
    this.#queue(pod, async (state) => {
      if (state.phase === 'Running') await state.wrapped?.stop(SHORTEST_GRACE_SECONDS);
      await this.#end(state, 137, { reason: 'Evicted', message, conditions });
    });
  }

  /** Kills the pod's containers, and starts them again in the same pod. */
  crash(pod: Stored<Pod>): void {
    const { clock, random } = this.#env;
    if (hasWrapper(pod)) return this.wrappedContainerOf(pod)?.kill();
    this.#queue(pod, async (state) => {
      if (state.phase !== 'Running') return;
      this.#program?.stopped(pod);
      state.phase = 'Pending';
      state.lastState =
        exitedStatus(pod, CRASH_EXIT_CODE, this.#details(state)).containerStatuses?.[0]?.state ?? {};
      await this.#report(state, waitingStatus(pod, { reason: 'CrashLoopBackOff' }, this.#details(state)));
      await sleep(clock, random.duration(100, 5000));
      state.restarts += 1;
      await this.#run(state);
    });
  }

  #sync(pod: Stored<Pod>): void {
    const { clock, random } = this.#env;
    // There is no default scheduler, so only a pod that names another one waits to be placed.
    const { nodeName, schedulerName = DEFAULT_SCHEDULER } = pod.spec ?? {};
    if (!nodeName && schedulerName !== DEFAULT_SCHEDULER) return;
    const state = this.#states.get(pod.metadata.uid) ?? this.#admit(pod);
    if (pod.spec?.activeDeadlineSeconds && state.phase !== 'Ended')
      clock.after(random.duration(20, 3000), () => this.#queueFor(state, () => this.#stopAtDeadline(state)));
    if (!isTerminating(pod) || state.isTerminating) return;
    state.isTerminating = true;
    clock.after(random.duration(20, 6000), () => this.#queueFor(state, () => this.#terminate(state, pod)));
  }

  /** A real kubelet can miss a change until the next one, or until its periodic sync, which this one does not have. */
  #noticeChange(pod: Stored<Pod>): void {
    if (this.#env.random.chance(0.1)) this.#env.count('changes of a pod that the kubelet missed');
    else this.#refreshSoon(pod);
  }

  /** The kubelet copies the annotation as it is by then, so a wrapper may never see a value that was soon replaced. */
  #refreshSoon(pod: Stored<Pod>): void {
    const { clock, random } = this.#env;
    clock.after(random.duration(10, 6000), () => this.#queue(pod, async (state) => this.#refresh(state)));
  }

  #refresh({ pod: { metadata }, wrapped }: PodState): void {
    const pod = this.#env.history.get(Pods, metadata.namespace, metadata.name);
    if (pod?.metadata.uid === metadata.uid) wrapped?.refresh(pod);
  }

  #admit(pod: Stored<Pod>): PodState {
    const { clock, random, network, logs } = this.#env;
    const state: PodState = {
      pod,
      ip: network.newAddress(),
      wrapped: hasWrapper(pod) ? new WrappedContainer(this.#env, this.node, pod) : undefined,
      ...progressOf(pod),
      work: Promise.resolve(),
    };
    const reject = async (): Promise<void> => {
      state.phase = 'Ended';
      await this.#report(state, REJECTED);
    };
    this.#states.set(pod.metadata.uid, state);
    if (state.wrapped) logs.set(pod, state.wrapped);
    clock.after(random.duration(20, 3000), () =>
      this.#queueFor(state, () =>
        this.#canStart(state) && this.node.rejects(pod) ? reject() : this.#run(state),
      ),
    );
    return state;
  }

  #forget(pod: Stored<Pod>): void {
    const wrapped = this.wrappedContainerOf(pod);
    if (wrapped) void Promise.resolve(this.node.reachable).then(() => wrapped.stop(SHORTEST_GRACE_SECONDS));
    this.#states.delete(pod.metadata.uid);
    this.#program?.stopped(pod);
  }

  /** After a restore it stops the pods that are gone, starts those that are back, and reports the others again. */
  #resync(pods: readonly Stored<Pod>[]): void {
    for (const state of this.#states.values()) {
      const { uid } = state.pod.metadata;
      const restored = pods.find(({ metadata }) => metadata.uid === uid);
      if (!restored || (state.pod.spec?.nodeName && !restored.spec?.nodeName)) this.#forget(state.pod);
      else if (state.isTerminating && !isTerminating(restored)) this.#forget(state.pod);
      else
        this.#queue(
          restored,
          async () => void (state.reported && (await this.#report(state, state.reported))),
        );
    }
    for (const pod of pods) this.#sync(pod);
    for (const pod of pods.filter(hasWrapper)) this.#refreshSoon(pod);
  }

  #queue({ metadata: { uid } }: Stored<Pod>, step: (state: PodState) => Promise<void>): void {
    const state = this.#states.get(uid);
    if (state) this.#queueFor(state, step);
  }

  #queueFor(state: PodState, step: (state: PodState) => Promise<void>): void {
    state.work = state.work.then(async () => {
      await this.node.reachable;
      if (this.#isKnown(state)) await step(state);
    });
  }

  #isKnown(state: PodState): boolean {
    return this.#states.get(state.pod.metadata.uid) === state;
  }

  #canStart(state: PodState): boolean {
    return state.phase === 'Pending' && this.#isKnown(state) && !state.isTerminating;
  }

  async #run(state: PodState): Promise<void> {
    if (!this.#canStart(state)) return;
    if (this.#program?.canStart(state.pod) === false)
      return void this.#env.clock.after(START_RETRY_MS, () => this.#queueFor(state, () => this.#run(state)));
    state.phase = 'Running';
    if (state.wrapped) return this.#runWrapped(state, state.wrapped);
    const details = this.#details(state);
    const isReported = await this.#report(state, runningStatus(state.pod, details));
    if (isReported && this.#isKnown(state) && !state.isTerminating)
      this.#program?.started(state.pod, state.ip, details.at);
  }

  async #runWrapped(state: PodState, container: WrappedContainer): Promise<void> {
    const { clock, random } = this.#env;
    const running = runningStatus(state.pod, this.#details(state));
    void container.start().then(async (exit) => {
      await sleep(clock, random.duration(10, 3000));
      this.#queueFor(state, () => this.#afterWrapper(state, exit));
    });
    await sleep(clock, random.duration(5, 2000));
    await this.#report(state, state.lastState ? withSidecarsOf(state.reported, running) : running);
  }

  /** A wrapper has exited, or has been killed. The first restart is immediate, and may be all that the status shows. */
  async #afterWrapper(state: PodState, { exitCode, attempt, at }: ContainerExit): Promise<void> {
    const { clock, random } = this.#env;
    const { pod, restarts } = state;
    if (state.phase !== 'Running') return;
    if (exitCode === 0 || pod.spec?.restartPolicy === 'Never' || state.isTerminating)
      return this.#exit(state, exitCode);
    this.node.processes.crashesOf(pod)[restarts] = { attempt, exitCode };
    const exited = exitedStatus(pod, exitCode, { ...this.#details(state), at });
    const report = (status: PodStatus): Promise<unknown> =>
      this.#report(state, { ...withSidecarsOf(state.reported, status), phase: 'Running' });
    state.phase = 'Pending';
    if (random.chance(0.5)) await report(exited);
    state.lastState = exited.containerStatuses?.[0]?.state ?? {};
    if (restarts > 0) await report(waitingStatus(pod, { reason: 'CrashLoopBackOff' }, this.#details(state)));
    const backOffMs = restarts > 0 ? Math.min(10_000 * 2 ** (restarts - 1), 300_000) : 0;
    clock.after(backOffMs + random.duration(100, 2000), () =>
      this.#queueFor(state, async () => {
        if (this.#canStart(state)) state.restarts += 1;
        await this.#run(state);
      }),
    );
  }

  #exit(state: PodState, exitCode: number): Promise<void> {
    const { containers = [], restartPolicy } = state.pod.spec ?? {};
    const isLastRun = exitCode === 0 || restartPolicy === 'Never';
    return containers.length > 1 && isLastRun
      ? this.#endFirstContainer(state, exitCode)
      : this.#end(state, exitCode);
  }

  async #end(state: PodState, exitCode: number, status?: PodStatus): Promise<void> {
    if (state.phase !== 'Running') return;
    state.phase = 'Ended';
    this.#program?.stopped(state.pod);
    await this.#report(state, { ...exitedStatus(state.pod, exitCode, this.#details(state)), ...status });
  }

  async #endFirstContainer(state: PodState, exitCode: number): Promise<void> {
    if (state.phase !== 'Running') return;
    state.phase = 'SidecarsOnly';
    this.#program?.stopped(state.pod);
    const exited = exitedStatus(state.pod, exitCode, this.#details(state));
    await this.#report(state, { ...withSidecarsOf(state.reported, exited), phase: 'Running' });
  }

  async #stopAtDeadline(state: PodState): Promise<void> {
    if (state.phase === 'Ended') return;
    const exit = await state.wrapped?.stop(
      state.pod.spec?.terminationGracePeriodSeconds ?? DEFAULT_GRACE_SECONDS,
    );
    const killed = exitedStatus(state.pod, exit?.exitCode ?? 137, this.#details(state));
    const status = state.phase === 'SidecarsOnly' ? withSidecarsOf(killed, state.reported) : killed;
    state.phase = 'Ended';
    this.#program?.stopped(state.pod);
    await this.#report(state, { ...status, phase: 'Failed', reason: 'DeadlineExceeded' });
  }

  async #terminate(state: PodState, { metadata }: Stored<Pod>): Promise<void> {
    const { clock, random } = this.#env;
    const exit = await state.wrapped?.stop(metadata.deletionGracePeriodSeconds || SHORTEST_GRACE_SECONDS);
    // A program that is told to stop may exit with 0, and the operator must not take that for a success.
    await this.#end(state, exit?.exitCode ?? random.pick([0, 137, 143]));
    await sleep(clock, random.duration(5, 1000));
    await this.#send(state, () => this.#kubelet.finishDeletion(state.pod));
  }

  #details({ ip, restarts, lastState }: PodState): StatusDetails & { readonly at: number } {
    return { at: this.node.now(), podIP: ip, restartCount: restarts, lastState };
  }

  /** Resolves to true unless the pod no longer exists. */
  #report(state: PodState, status: PodStatus): Promise<boolean | undefined> {
    state.reported = status;
    return this.#send(state, () => this.#kubelet.setStatus(state.pod, status));
  }

  /** A request may wait for the API server across a restore, and must not be sent if the pod is forgotten by then. */
  #send(state: PodState, request: () => Promise<boolean>): Promise<boolean | undefined> {
    return retryUntilAnswered(this.#env.clock, async () => this.#isKnown(state) && request());
  }
}

/** Whether the status shows a first container that has crashed, and that the kubelet has yet to start again. */
export function awaitsRestart({ spec, status }: Pod): boolean {
  const { waiting, terminated } = status?.containerStatuses?.[0]?.state ?? {};
  const isRestarted = status?.phase === 'Running' && spec?.restartPolicy === 'OnFailure';
  return waiting?.reason === 'CrashLoopBackOff' || (isRestarted && !!terminated?.exitCode);
}

/** How far a pod has come by its stored status. That is not the start only if a restore has brought the pod back. */
function progressOf(pod: Pod): Pick<PodState, 'phase' | 'restarts' | 'lastState' | 'reported'> {
  const { status = {} } = pod;
  const { state, lastState, restartCount = 0 } = status.containerStatuses?.[0] ?? {};
  const hasEnded = status.phase === 'Succeeded' || status.phase === 'Failed';
  return {
    phase: hasEnded ? 'Ended' : state?.terminated && !awaitsRestart(pod) ? 'SidecarsOnly' : 'Pending',
    restarts: restartCount,
    ...(lastState?.terminated && { lastState }),
    ...(state && { reported: status }),
  };
}

/** `status`, in which every container but the first is as in `sidecars`. */
function withSidecarsOf(sidecars: PodStatus = {}, status: PodStatus = {}): PodStatus {
  const containerStatuses = [
    ...(status.containerStatuses?.slice(0, 1) ?? []),
    ...(sidecars.containerStatuses?.slice(1) ?? []),
  ];
  return { ...status, containerStatuses };
}
