import { type ChildProcess, spawn } from 'node:child_process';

export type Command = readonly [program: string, ...args: string[]];

export interface Exit {
  readonly code: number | null;
  readonly signal: NodeJS.Signals | null;
}

export interface Tethered {
  readonly child: ChildProcess;
  readonly exited: Promise<Exit>;
  /** Kills the program and everything else in its process group. */
  kill(): Promise<Exit>;
}

export interface TetherOptions {
  readonly env?: NodeJS.ProcessEnv | undefined;
  readonly cwd?: string | undefined;
  readonly stdio: readonly [Stream, Stream, Stream];
}

type Stream = 'pipe' | 'ignore' | number;

// The kernel closes our end of descriptor 3 however we die, even by SIGKILL. The watcher exists before the
// program does, so there is no moment at which the program could be orphaned. `exec` keeps the pid.
const WATCH_THEN_RUN = '(read -r _ <&3; kill -s KILL 0) >/dev/null 2>&1 & exec "$@" 3<&-';

/** Starts a program that cannot outlive this process. Ctrl-C does not reach it, so we can stop in order. */
export function tether(command: Command, { env, cwd, stdio }: TetherOptions): Tethered {
  const child = spawn('/bin/sh', ['-c', WATCH_THEN_RUN, 'sh', ...command], {
    env,
    cwd,
    detached: true,
    stdio: [...stdio, 'pipe'],
  });
  const cut = () => child.stdio[3]?.destroy();
  const exited = new Promise<Exit>((resolve) => {
    child.once('exit', (code, signal) => resolve({ code, signal }));
    child.once('error', () => resolve({ code: 127, signal: null }));
  }).finally(cut);
  return {
    child,
    exited,
    kill() {
      cut();
      return exited;
    },
  };
}

export function describeExit({ code, signal }: Exit): string {
  return signal ? `was ended by ${signal}` : `exited with code ${code}`;
}
