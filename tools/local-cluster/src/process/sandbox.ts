import { closeSync, mkdirSync, mkdtempSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { SetupError } from '../setup-error.ts';
import { type Command, describeExit, tether, type Tethered } from './tether.ts';

const JANITOR = fileURLToPath(new URL('janitor.sh', import.meta.url));
const PATIENCE_MS = 120_000;

export interface Daemon extends Tethered {
  log(): string;
}

/** A scratch directory and the daemons that work in it. None of it outlives this process. */
export class Sandbox {
  readonly directory = mkdtempSync(join(tmpdir(), 'muster-'));
  readonly #janitor = spawn('/bin/sh', [JANITOR, this.directory], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  readonly #swept = once(this.#janitor, 'exit');
  readonly #daemons = new Set<Daemon>();
  #crash: string | undefined;
  #closing: Promise<void> | undefined;

  constructor() {
    mkdirSync(this.path('logs'));
    this.#janitor.stdin.on('error', () => undefined);
  }

  path(...parts: string[]): string {
    return join(this.directory, ...parts);
  }

  /** Writes text as it is and anything else as JSON, and returns the file's path. */
  write(name: string, content: string | object): string {
    const path = this.path(name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content, null, 2));
    return path;
  }

  /** Call this before making the cgroup, so that a crash in between leaves nothing. */
  removeCgroupOnClose(path: string): void {
    this.#janitor.stdin.write(`${path}\n`);
  }

  start(name: string, command: Command, env: NodeJS.ProcessEnv = { PATH: process.env.PATH }): Daemon {
    if (this.#closing) throw new Error(`Cannot start ${name}: it has been stopped`);
    const logFile = this.path('logs', `${name}.log`);
    const output = openSync(logFile, 'a');
    const started = tether(command, { env, stdio: ['ignore', output, output] });
    closeSync(output);
    const daemon: Daemon = {
      ...started,
      log: () => readLog(logFile),
      kill: () => {
        this.#daemons.delete(daemon);
        return started.kill();
      },
    };
    this.#daemons.add(daemon);
    void started.exited.then((exit) => {
      if (this.#daemons.delete(daemon))
        this.#crash ??= `${name} ${describeExit(exit)}:\n${tail(daemon.log())}`;
    });
    return daemon;
  }

  /** Polls until `probe` gives something truthy. A daemon's crash ends the wait at once, with its log. */
  async waitFor<T>(
    what: string,
    probe: () => Promise<T | false | undefined>,
    signal?: AbortSignal,
  ): Promise<T> {
    const deadline = Date.now() + PATIENCE_MS;
    let lastError = '';
    while (Date.now() < deadline) {
      const result = await probe().catch((error: unknown) => void (lastError = `: ${String(error)}`));
      signal?.throwIfAborted();
      if (this.#crash) throw new SetupError(this.#crash);
      if (result) return result;
      if (this.#closing) break;
      await sleep(50);
    }
    throw new SetupError(this.#crash ?? `Gave up waiting for ${what}${lastError}`);
  }

  close(): Promise<void> {
    return (this.#closing ??= (async () => {
      await Promise.all([...this.#daemons].map((daemon) => daemon.kill()));
      this.#janitor.stdin.end();
      const [code] = await this.#swept;
      if (code !== 0) throw new SetupError(`Could not remove ${this.directory} or its cgroups`);
    })());
  }
}

function readLog(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}

const tail = (log: string) => log.trimEnd().split('\n').slice(-8).join('\n');
