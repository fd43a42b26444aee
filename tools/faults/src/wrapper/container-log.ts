import type { LogOptions } from '@muster/kube-client';

export type LogSelection = Pick<
  LogOptions,
  'previous' | 'sinceSeconds' | 'tailLines' | 'limitBytes' | 'timestamps'
>;

const STEP_MS = 1000;

/** The log of one run of a container. Times are in milliseconds since the epoch. */
export class ContainerLog {
  #lines: { readonly at: number; readonly text: string }[] = [];
  /** Set while a command writes a line every second. Those lines are added only when they are needed. */
  #nextStepAt: number | undefined;

  write(text: string, now: number): void {
    this.#addSteps(now);
    this.#lines.push({ at: now, text });
  }

  beginSteps(now: number): void {
    this.#nextStepAt = now;
  }

  endSteps(now: number): void {
    if (this.#nextStepAt !== undefined) this.write('step', now);
    this.#nextStepAt = undefined;
  }

  /** The kubelet serves only the newest file, which is empty after a rotation. */
  rotate(now: number): void {
    this.#addSteps(now);
    this.#lines = [];
  }

  /** `skewMs` is how far the node's clock is ahead. */
  read(selection: LogSelection, now: number, skewMs: number): string {
    const { sinceSeconds = Infinity, tailLines = Infinity, limitBytes, timestamps } = selection;
    const stamp = (at: number): string => new Date(at + skewMs).toISOString().replace('Z', '000000Z ');
    this.#addSteps(now);
    return this.#lines
      .slice(Math.max(0, this.#lines.length - tailLines))
      .filter(({ at }) => now - at < sinceSeconds * 1000)
      .map(({ at, text }) => `${timestamps ? stamp(at) : ''}${text}\n`)
      .join('')
      .slice(0, limitBytes);
  }

  #addSteps(now: number): void {
    for (; this.#nextStepAt !== undefined && this.#nextStepAt <= now; this.#nextStepAt += STEP_MS)
      this.#lines.push({ at: this.#nextStepAt, text: 'step' });
  }
}
