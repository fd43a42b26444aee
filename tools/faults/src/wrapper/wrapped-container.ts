import { readWrapperInstruction, type WrapperInstruction } from '@muster/crd-schema';
import type { Stored } from '@muster/kube-client';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import type { TestEnv } from '../env/env.ts';
import type { FaultyNode } from '../env/node.ts';
import type { LogAnswer, PodLog } from '../env/pod-logs.ts';
import type { Process } from '../env/processes.ts';
import { ContainerLog, type LogSelection } from './container-log.ts';
import { KILLED_EXIT_CODE, RandomCommand } from './random-command.ts';
import { Wrapper } from './wrapper.ts';

export const hasWrapper = ({ spec }: Pod): boolean =>
  spec?.containers[0]?.command?.[0]?.endsWith('/restart-wrapper') ?? false;

/** How a run of the container has ended. */
export interface ContainerExit {
  readonly exitCode: number;
  /** See `Crash`. */
  readonly attempt: number;
  /** By the node's clock. */
  readonly at: number;
}

interface Run {
  readonly wrapper: Wrapper;
  readonly exited: Promise<ContainerExit>;
  readonly exit: (exitCode: number) => void;
}

/** The share of a wrapper's lines that a rotation hides at once. */
const ROTATED_SHARE = 0.03;

/** A main container that runs a wrapper, with its volumes and logs. It goes on while its node is unreachable. */
export class WrappedContainer implements PodLog {
  silentSince: number | undefined;
  /** The highest attempt that it has been told to stop. */
  lastStopped = 0;
  readonly #env: TestEnv;
  readonly #node: FaultyNode;
  readonly #pod: Stored<Pod>;
  readonly #state = { used: 0 };
  /** One for each run, oldest first. */
  readonly #logs: ContainerLog[] = [];
  #instruction: WrapperInstruction | undefined;
  #run: Run | undefined;
  #isRunning = false;
  /** Whether the wrapper has ended the attempt that it last started, so that a crash is no longer part of that. */
  #isWaiting = true;
  #isBeingStopped = false;
  #unreadableUntil = 0;

  constructor(env: TestEnv, node: FaultyNode, pod: Stored<Pod>) {
    this.#env = env;
    this.#node = node;
    this.#pod = pod;
    this.refresh(pod);
  }

  /** Copies the pod's annotation to the file that the wrapper reads. */
  refresh({ metadata }: Stored<Pod>): void {
    this.#instruction = readWrapperInstruction(metadata.annotations);
    if (this.#instruction?.stop) this.lastStopped = Math.max(this.lastStopped, this.#instruction.attempt);
    this.#run?.wrapper.instruct(this.#instruction);
  }

  /** Resolves when this run has ended. */
  start(): Promise<ContainerExit> {
    const { clock, random } = this.#env;
    const log = new ContainerLog();
    let exit: Run['exit'] = () => undefined;
    const exited = new Promise<ContainerExit>((resolve) => {
      exit = (exitCode) => {
        if (this.#run?.exit === exit) this.#isRunning = false;
        resolve({ exitCode, attempt: this.#state.used + Number(this.#isWaiting), at: this.#node.now() });
      };
    });
    const print = (line: string): void => {
      this.#note(line);
      this.#isWaiting = line.includes('waiting');
      log.write(line, clock.now());
      if (random.chance(ROTATED_SHARE)) clock.after(random.duration(1, 200), () => this.rotate());
    };
    this.#logs.push(log);
    this.#isRunning = true;
    const start = (attempt: number): RandomCommand => this.#startCommand(attempt, log);
    const wrapper = new Wrapper({ clock, state: this.#state, print, start, exit }, this.#instruction);
    this.#run = { wrapper, exited, exit };
    return exited;
  }

  /** Kills the wrapper, as the kernel does when the container is out of memory. */
  kill(): void {
    const run = this.#run;
    if (!run || !this.#isRunning) return;
    this.#note('the container is killed');
    void run.wrapper.kill().then(() => run.exit(KILLED_EXIT_CODE));
  }

  /** Stops it for good, as the kubelet does. Resolves to `undefined` if it never ran. */
  async stop(graceSeconds: number): Promise<ContainerExit | undefined> {
    this.#isBeingStopped = true;
    this.#run?.wrapper.terminate();
    this.#env.clock.after(graceSeconds * 1000, () => this.kill());
    return this.#run?.exited;
  }

  silence(): void {
    const now = this.#env.clock.now();
    this.#logs.at(-1)?.endSteps(now);
    this.silentSince ??= now;
  }

  rotate(): void {
    if (!this.#isRunning) return;
    this.#note('the log is rotated');
    this.#env.count('logs rotated');
    this.#logs.at(-1)?.rotate(this.#env.clock.now());
  }

  hide(ms: number): void {
    this.#note(`the log cannot be read for ${ms} ms`);
    this.#unreadableUntil = this.#env.clock.now() + ms;
  }

  read(selection: LogSelection): LogAnswer {
    const now = this.#env.clock.now();
    if (now < this.#unreadableUntil || this.#node.isLost) {
      this.#env.count('logs that could not be read');
      return { status: 500, text: 'error dialing backend: connection refused' };
    }
    // Until the next run starts, the one that has ended is both the present and the previous one.
    const log = this.#logs.at(selection.previous && this.#isRunning ? -2 : -1);
    return log
      ? { status: 200, text: log.read(selection, now, this.#node.skewMs()) }
      : { status: 400, text: 'the container has no such run' };
  }

  #startCommand(attempt: number, log: ContainerLog): RandomCommand {
    const { processes } = this.#node;
    const command = new RandomCommand(this.#env);
    let isOwnExit = false;
    const exit = (code: number): void => {
      if (command.exitCode !== undefined) return;
      this.#note(`the command of attempt ${attempt} exits with ${code}`);
      isOwnExit = !this.#isBeingStopped;
      command.exit(code);
    };
    const process: Process = { pod: this.#pod, attempt, exit };
    processes.start(process);
    log.beginSteps(this.#env.clock.now());
    this.silentSince = undefined;
    void command.exited.then((code) => {
      this.silence();
      processes.noteExit(process, isOwnExit ? (code === 0 ? 'succeeded' : 'failed') : 'stopped');
    });
    void command.gone.then(() => processes.live.delete(process));
    return command;
  }

  #note(text: string): void {
    const { name, uid } = this.#pod.metadata;
    this.#env.note(`in ${name} (${uid.slice(-6)}): ${text}`);
  }
}
