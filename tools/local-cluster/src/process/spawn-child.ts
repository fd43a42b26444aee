import { type ChildProcess, spawn } from 'node:child_process';

export type Command = readonly [program: string, ...args: string[]];

export interface Exit {
  readonly code: number | null;
  readonly signal: NodeJS.Signals | null;
}

export interface Child {
  readonly child: ChildProcess;
  readonly exited: Promise<Exit>;
  /** Kills the program and everything else in its process group. */
  kill(): Promise<Exit>;
}

export interface SpawnOptions {
  readonly env?: NodeJS.ProcessEnv | undefined;
  readonly cwd?: string | undefined;
  readonly stdio: readonly [Stream, Stream, Stream];
}

type Stream = 'pipe' | 'ignore' | number;

// A background subshell reads descriptor 3, a pipe from this process, and kills its whole process group when the pipe
// closes. The kernel closes it whenever this process ends, even by SIGKILL. The subshell starts before the program, so
// the program can never be orphaned. With `exec`, the program keeps the pid that `spawn` reports.
const WATCH_THEN_RUN = '(read -r _ <&3; kill -s KILL 0) >/dev/null 2>&1 & exec "$@" 3<&-';

/**
 * Starts a program that cannot outlive this process. It gets its own process group, so Ctrl-C reaches only this
 * process, which can then stop its programs in the right order.
 */
export function spawnChild(command: Command, { env, cwd, stdio }: SpawnOptions): Child {
  const child = spawn('/bin/sh', ['-c', WATCH_THEN_RUN, 'sh', ...command], {
    env,
    cwd,
    detached: true,
    stdio: [...stdio, 'pipe'],
  });
  const closePipe = () => child.stdio[3]?.destroy();
  const exited = new Promise<Exit>((resolve) => {
    child.once('exit', (code, signal) => resolve({ code, signal }));
    child.once('error', () => resolve({ code: 127, signal: null }));
  }).finally(closePipe);
  return {
    child,
    exited,
    kill() {
      closePipe();
      return exited;
    },
  };
}

export function describeExit({ code, signal }: Exit): string {
  return signal ? `was ended by ${signal}` : `exited with code ${code}`;
}
