import type { Clock } from '@muster/controller-runtime';
import type { WrapperInstruction } from '@muster/crd-schema';

/** One run of the container's command, with all of its children. */
export interface Command {
  /** Resolves to the exit code of the command's own process. Its children may live on. */
  readonly exited: Promise<number>;
  /** Asks it to stop. */
  signal(name: string): void;
  /** Sends SIGKILL to every process, and resolves once none is left. */
  kill(): Promise<void>;
}

/** What a wrapper finds in its container. */
export interface WrapperHost {
  readonly clock: Pick<Clock, 'after'>;
  /** The state directory, which outlives the container. `used` is the highest attempt that was started or stopped. */
  readonly state: { used: number };
  print(line: string): void;
  start(attempt: number): Command;
  exit(code: number): void;
}

interface Run {
  readonly command: Command;
  isSignalled?: boolean;
  /** An instruction has ended it, so its exit code is ignored. */
  isStopping?: boolean;
}

const REPEAT_MS = 30_000;
const DEFAULT_GRACE_SECONDS = 30;
const EXIT_ON_SIGTERM = 143;

/** A model of apps/restart-wrapper, for one run of its container. */
export class Wrapper {
  readonly #host: WrapperHost;
  #instruction: WrapperInstruction | undefined;
  #run: Run | undefined;
  #isTerminating = false;
  #hasEnded = false;
  #cancelTimer: (() => void) | undefined;

  constructor(host: WrapperHost, instruction: WrapperInstruction | undefined) {
    this.#host = host;
    if (host.state.used > 0) this.#wait('failed');
    this.instruct(instruction);
  }

  instruct(instruction: WrapperInstruction | undefined): void {
    if (instruction && instruction.attempt >= this.#host.state.used) this.#instruction = instruction;
    this.#obey();
  }

  /** The kubelet's SIGTERM. */
  terminate(): void {
    if (this.#hasEnded) return;
    this.#isTerminating = true;
    if (this.#run) this.#signal(this.#run);
    else this.#exit(EXIT_ON_SIGTERM);
  }

  /** SIGKILL. It prints nothing more, and its processes die with the container. Resolves once they have. */
  async kill(): Promise<void> {
    this.#hasEnded = true;
    this.#cancelTimer?.();
    await this.#run?.command.kill();
  }

  #obey(): void {
    if (!this.#instruction || this.#hasEnded) return;
    const { attempt, stop, graceSeconds = DEFAULT_GRACE_SECONDS } = this.#instruction;
    const { state } = this.#host;
    const run = this.#run;
    if (run) {
      if (stop) state.used = attempt;
      if (stop || attempt > state.used) this.#stop(run, graceSeconds);
    } else if (attempt > state.used) {
      state.used = attempt;
      if (stop) this.#wait('stopped');
      else this.#start(attempt);
    }
  }

  #start(attempt: number): void {
    this.#cancelTimer?.();
    this.#host.print(`muster: attempt ${attempt} starts`);
    const run: Run = { command: this.#host.start(attempt) };
    this.#run = run;
    void run.command.exited.then((code) => this.#finish(run, code));
  }

  #stop(run: Run, graceSeconds: number): void {
    if (run.isStopping) return;
    run.isStopping = true;
    this.#host.print(`muster: attempt ${this.#host.state.used} is stopping; it has ${graceSeconds}s to exit`);
    this.#signal(run);
    this.#cancelTimer = this.#host.clock.after(graceSeconds * 1000, () => {
      this.#host.print(
        `muster: attempt ${this.#host.state.used} is stopping; its grace is over, so it is killed`,
      );
      void run.command.kill();
    });
  }

  #signal(run: Run): void {
    if (!run.isSignalled) run.command.signal(this.#instruction?.checkpointSignal ?? 'SIGTERM');
    run.isSignalled = true;
  }

  async #finish(run: Run, ownCode: number): Promise<void> {
    const { state } = this.#host;
    await run.command.kill();
    this.#cancelTimer?.();
    this.#run = undefined;
    if (this.#hasEnded) return;
    if (run.isStopping && !this.#isTerminating) return (this.#wait('stopped'), this.#obey());
    const code = run.isStopping ? EXIT_ON_SIGTERM : ownCode;
    const why = this.#isTerminating ? ', because its container was told to stop' : '';
    if (code === 0) state.used = 0;
    else this.#host.print(`muster: attempt ${state.used} has failed with exit code ${code}${why}`);
    this.#exit(code);
  }

  #wait(outcome: 'stopped' | 'failed'): void {
    const { clock, state } = this.#host;
    this.#cancelTimer?.();
    this.#host.print(`muster: attempt ${state.used} has ${outcome}; waiting for the next`);
    this.#cancelTimer = clock.after(REPEAT_MS, () => this.#wait(outcome));
  }

  #exit(code: number): void {
    this.#hasEnded = true;
    this.#cancelTimer?.();
    this.#host.exit(code);
  }
}
