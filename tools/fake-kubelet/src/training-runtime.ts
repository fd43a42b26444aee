import { EventEmitter } from 'node:events';
import { readWrapperInstruction } from '@muster/crd-schema';
import type { Stored } from '@muster/kube-client';
import type { ContainerState, Pod } from '@muster/kubernetes-api/core/v1';
import type { FakeKubelet } from './kubelet.ts';
import type { LogServer } from './log-server.ts';
import type { PodRuntime } from './run-pods.ts';
import { exitedStatus } from './status.ts';
import { FakeWrapper } from './wrapper.ts';

interface RunningPod {
  pod: Stored<Pod>;
  /** Only if the pod has an instruction for one. */
  readonly wrapper: FakeWrapper | undefined;
  /** The write of its first status. As on a real node, the command starts before that. */
  readonly reported: Promise<unknown>;
  restartCount: number;
  /** Set while the container is down. */
  exit?: ContainerState | undefined;
}

/**
 * Runs the training pods of one namespace. Each is bound and running at once, and its wrapper, if it has one, follows
 * the pod's instruction. It emits `start` whenever a pod's command starts.
 */
export class TrainingRuntime
  extends EventEmitter<{ start: [pod: string, attempt: number] }>
  implements PodRuntime
{
  readonly #kubelet: FakeKubelet;
  readonly #logs: LogServer;
  readonly #pods = new Map<string, RunningPod>();

  constructor(kubelet: FakeKubelet, logs: LogServer) {
    super();
    this.#kubelet = kubelet;
    this.#logs = logs;
  }

  async start(pod: Stored<Pod>): Promise<undefined> {
    if (!pod.spec?.nodeName && !(await this.#kubelet.bind(pod))) return;
    const { name, annotations } = pod.metadata;
    const onStart = (attempt: number) => this.emit('start', name, attempt);
    const wrapper =
      readWrapperInstruction(annotations) && new FakeWrapper((line) => this.#logs.write(pod, line), onStart);
    const reported = this.#kubelet.run(pod, { at: Date.now() });
    this.#pods.set(name, { pod, wrapper, reported, restartCount: 0 });
    this.#logs.remove(pod);
    this.#logs.startRun(pod);
    if (wrapper) this.#follow(name);
    else onStart(Number(annotations?.['muster/attempt'] ?? 1));
    await reported;
  }

  async update(pod: Stored<Pod>): Promise<void> {
    const known = this.#pods.get(pod.metadata.name);
    if (known?.pod.metadata.uid !== pod.metadata.uid) return;
    known.pod = pod;
    this.#follow(pod.metadata.name);
  }

  async stop({ metadata: { name, uid } }: Stored<Pod>): Promise<void> {
    if (this.#pods.get(name)?.pod.metadata.uid === uid) this.#pods.delete(name);
  }

  /** The attempt that each pod's wrapper is running. A pod that runs none is left out. */
  attempts(): Record<string, number> {
    return Object.fromEntries(
      [...this.#pods].flatMap(([name, { wrapper }]) => (wrapper?.running ? [[name, wrapper.running]] : [])),
    );
  }

  /** The pod's command prints these lines and fails. Its container stays down until `restartContainer`. */
  async crash(name: string, exitCode: number, ...lines: string[]): Promise<void> {
    const known = this.#find(name);
    await known.reported;
    const { pod, wrapper, restartCount } = known;
    this.#logs.write(pod, ...lines);
    wrapper?.fail(exitCode);
    const status = exitedStatus(pod, exitCode, { at: Date.now(), restartCount });
    known.exit = status.containerStatuses?.[0]?.state;
    await this.#kubelet.setStatus(
      pod,
      pod.spec?.restartPolicy === 'Never' ? status : { ...status, phase: 'Running' },
    );
  }

  async restartContainer(name: string): Promise<void> {
    const known = this.#find(name);
    const { pod, wrapper, exit: lastState } = known;
    if (!lastState) throw new Error(`The container of ${name} has not exited`);
    known.exit = undefined;
    this.#logs.startRun(pod);
    wrapper?.resume();
    this.#follow(name);
    await this.#kubelet.run(pod, { at: Date.now(), restartCount: ++known.restartCount, lastState });
  }

  /** Keeps the pod's processes from stopping, until the returned function is called. */
  hang(name: string): () => void {
    const { wrapper } = this.#find(name);
    if (!wrapper) throw new Error(`The pod ${name} has no wrapper`);
    wrapper.hangs = true;
    return () => {
      wrapper.hangs = false;
      this.#follow(name);
    };
  }

  #follow(name: string): void {
    const known = this.#pods.get(name);
    const instruction = readWrapperInstruction(known?.pod.metadata.annotations);
    if (instruction && !known?.exit) known?.wrapper?.follow(instruction);
  }

  #find(name: string): RunningPod {
    const known = this.#pods.get(name);
    if (!known) throw new Error(`The pod ${name} is not running`);
    return known;
  }
}
