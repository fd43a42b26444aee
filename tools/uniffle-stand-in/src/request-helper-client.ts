import { type ChildProcess, spawn } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import type { Command } from '@muster/local-cluster';
import type { Method, Reply } from './send.ts';

const SCRIPT = fileURLToPath(new URL('request-helper.js', import.meta.url));
const IDLE_LIMIT_MS = 5000;

type Answer = { readonly id: number } & ({ readonly reply: Reply } | { readonly error: string });

/**
 * Makes HTTP requests from another network namespace. Node cannot open a socket there, so a helper process does.
 * Starting one costs far more than a request, so it is kept until it has been idle for a few seconds.
 */
export class RequestHelperClient {
  readonly #place: (command: Command) => Command;
  readonly #pending = new Map<number, (answer: Answer) => void>();
  #helper: ChildProcess | undefined;
  #idleTimer: NodeJS.Timeout | undefined;
  #lastId = 0;

  /** `place` wraps a command so that it runs in that namespace. */
  constructor(place: (command: Command) => Command) {
    this.#place = place;
  }

  async request(method: Method, url: string): Promise<Reply> {
    clearTimeout(this.#idleTimer);
    const helper = (this.#helper ??= this.#start());
    const id = ++this.#lastId;
    helper.channel?.ref();
    const answer = await new Promise<Answer>((resolve) => {
      this.#pending.set(id, resolve);
      helper.send({ id, method, url });
    });
    this.#pending.delete(id);
    if (this.#pending.size === 0) this.#stopWhenIdle();
    if ('error' in answer) throw new Error(answer.error);
    return answer.reply;
  }

  #start(): ChildProcess {
    const [program, ...args] = this.#place([process.execPath, SCRIPT]);
    const helper = spawn(program, args, { stdio: ['ignore', 'ignore', 'inherit', 'ipc'] });
    const failPending = () => {
      if (this.#helper !== helper) return;
      this.#helper = undefined;
      const error = `The process that makes requests has ended: ${helper.spawnargs.join(' ')}`;
      for (const [id, resolve] of this.#pending) resolve({ id, error });
    };
    helper.on('message', (answer: Answer) => this.#pending.get(answer.id)?.(answer));
    helper.on('error', failPending).on('disconnect', failPending).unref();
    return helper;
  }

  /** An idle helper must not keep this process alive. */
  #stopWhenIdle(): void {
    this.#helper?.channel?.unref();
    this.#idleTimer = setTimeout(() => {
      const helper = this.#helper;
      this.#helper = undefined;
      helper?.disconnect();
    }, IDLE_LIMIT_MS).unref();
  }
}
