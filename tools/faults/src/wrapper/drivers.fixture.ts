import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { expect } from '@jest/globals';
import { ManualClock } from '@muster/controller-runtime';
import { formatWrapperInstruction, type WrapperInstruction } from '@muster/crd-schema';
import { eventually } from '@muster/local-cluster';
import { type Command, Wrapper } from './wrapper.ts';

/** A container whose command reports its start and its signals, and exits only when it is told to. */
export interface Driver {
  instruct(instruction: WrapperInstruction): void;
  start(): void;
  signal(name: 'SIGTERM' | 'SIGKILL'): void;
  exitCommand(code: number): void;
  /** The lines since the last call, once there are at least that many. The container's exit is one of them. */
  take(count: number): Promise<string[]>;
  close(): void;
}

export function modelDriver(): Driver {
  const [clock, state, lines] = [new ManualClock(), { used: 0 }, [] as string[]];
  const print = (line: string): void => void lines.push(line);
  const exit = (code: number): void => print(`exits with ${code}`);
  let instruction: WrapperInstruction | undefined;
  let wrapper: Wrapper | undefined;
  let exitCommand: (code: number) => void = () => undefined;
  const start = (attempt: number): Command => {
    print(`runs ${attempt}`);
    return {
      exited: new Promise((resolve) => (exitCommand = resolve)),
      signal: (name) => print(`gets ${name}`),
      kill: async () => exitCommand(137),
    };
  };
  return {
    instruct: (next) => ((instruction = next), wrapper?.instruct(next)),
    start: () => void (wrapper = new Wrapper({ clock, state, print, start, exit }, instruction)),
    signal: (name) =>
      name === 'SIGTERM' ? wrapper?.terminate() : void wrapper?.kill().then(() => exit(137)),
    exitCommand: (code) => exitCommand(code),
    take: async () => (await clock.advance(1000), lines.splice(0)),
    close: () => undefined,
  };
}

const COMMAND = `
  for (const name of ['SIGTERM', 'SIGUSR1']) process.on(name, () => console.error('gets', name));
  process.stdin.on('data', (code) => process.exit(Number(code)));
  console.error('runs', process.env.MUSTER_ATTEMPT);`;

/** The wrapper must be PID 1. With these, `unshare` makes it that without root. */
export const UNSHARE = ['--user', '--map-root-user', '--pid', '--fork', '--kill-child'];

export function realDriver(program: string): Driver {
  const directory = mkdtempSync(join(tmpdir(), 'wrapper-model-'));
  const file = join(directory, 'json');
  const args = [program, 'run', `--instruction-file=${file}`, `--state-dir=${directory}`, '--'];
  const lines: string[] = [];
  let unshare: ChildProcessWithoutNullStreams | undefined;
  let isKilled = false;
  return {
    instruct(instruction) {
      writeFileSync(`${file}.next`, formatWrapperInstruction(instruction));
      renameSync(`${file}.next`, file);
    },
    start() {
      isKilled = false;
      unshare = spawn('unshare', [...UNSHARE, ...args, process.execPath, '-e', COMMAND]);
      createInterface(unshare.stderr).on('line', (line) => line.startsWith('unshare: ') || lines.push(line));
      // Versions of `unshare` differ in what they print and return when their child is killed.
      unshare.on('close', (code) => lines.push(`exits with ${isKilled ? 137 : code}`));
    },
    signal(name) {
      isKilled = name === 'SIGKILL';
      const child = Number.parseInt(
        readFileSync(`/proc/${unshare?.pid}/task/${unshare?.pid}/children`, 'utf8'),
      );
      process.kill(child, name);
    },
    exitCommand: (code) => void unshare?.stdin.write(`${code}`),
    async take(count) {
      await eventually(`${count} lines`, () => expect(lines).toHaveLength(Math.max(count, lines.length)));
      return lines.splice(0);
    },
    close() {
      unshare?.kill('SIGKILL');
      rmSync(directory, { recursive: true });
    },
  };
}
