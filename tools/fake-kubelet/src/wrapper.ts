import type { WrapperInstruction } from '@muster/crd-schema';

/** Plays the restart wrapper of one pod, across its containers: which attempt runs, and which lines it prints. */
export class FakeWrapper {
  /** The attempt whose processes run. */
  running: number | undefined;
  /** While this is set, the processes do not end, however long the grace period is over. */
  hangs = false;
  readonly #print: (line: string) => void;
  readonly #onStart: (attempt: number) => void;
  /** The highest attempt that has been started or told to stop. */
  #used = 0;
  /** The highest attempt for which a waiting line has been printed. */
  #reported = 0;
  #isStopping = false;

  constructor(print: (line: string) => void, onStart: (attempt: number) => void) {
    this.#print = print;
    this.#onStart = onStart;
  }

  follow({ attempt, stop }: WrapperInstruction): void {
    if (stop ? attempt < this.#used : attempt <= this.#used) return;
    if (this.running !== undefined) {
      if (!this.#isStopping) this.#say(stop ? attempt : this.running, 'is stopping');
      this.#isStopping = this.hangs;
      if (this.hangs) return;
      this.running = undefined;
    }
    this.#used = attempt;
    if (stop) return this.#wait('has stopped');
    this.running = attempt;
    this.#say(attempt, 'starts');
    this.#onStart(attempt);
  }

  /** The command fails by itself, and the container exits. */
  fail(exitCode: number): void {
    if (this.running === undefined) throw new Error('No attempt is running, so none can fail');
    this.#say(this.running, `has failed with exit code ${exitCode}`);
    this.running = undefined;
  }

  /** The kubelet has started the container again. */
  resume(): void {
    this.#wait('has failed');
  }

  #wait(outcome: string): void {
    if (this.#reported < this.#used) this.#say(this.#used, `${outcome}; waiting for the next`);
    this.#reported = this.#used;
  }

  #say(attempt: number, words: string): void {
    this.#print(`muster: attempt ${attempt} ${words}`);
  }
}
