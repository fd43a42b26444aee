import type { TestEnv } from '../env/env.ts';
import type { Command } from './wrapper.ts';

export const KILLED_EXIT_CODE = 137;

/** A command that takes a random time to stop, or ignores the signal. Its children live until they are killed. */
export class RandomCommand implements Command {
  readonly exited: Promise<number>;
  /** Resolves once none of its processes is left. */
  readonly gone: Promise<void>;
  /** Set once its own process has exited. */
  exitCode: number | undefined;
  readonly #env: Pick<TestEnv, 'clock' | 'random' | 'count'>;
  #resolveExited: (code: number) => void = () => undefined;
  #resolveGone: () => void = () => undefined;
  #isKilled = false;

  constructor(env: Pick<TestEnv, 'clock' | 'random' | 'count'>) {
    this.#env = env;
    this.exited = new Promise((resolve) => (this.#resolveExited = resolve));
    this.gone = new Promise((resolve) => (this.#resolveGone = resolve));
  }

  exit(code: number): void {
    this.#resolveExited((this.exitCode ??= code));
  }

  signal(name: string): void {
    const { clock, random, count } = this.#env;
    if (this.exitCode !== undefined) return;
    count(`commands that got ${name}`);
    if (random.chance(0.1)) return count('commands that ignored the signal');
    // A program that is told to stop may exit with 0, and the operator must not take that for a success.
    clock.after(random.duration(5, 8000), () => this.exit(random.pick([0, 1, 143])));
  }

  /** A process that holds much memory, or a device, takes a while to die. */
  kill(): Promise<void> {
    const { clock, random } = this.#env;
    if (!this.#isKilled)
      clock.after(random.duration(1, 2000), () => (this.exit(KILLED_EXIT_CODE), this.#resolveGone()));
    this.#isKilled = true;
    return this.gone;
  }
}
