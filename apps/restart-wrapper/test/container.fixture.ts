// Plays the kubelet and the container runtime for the real program. The wrapper kills every process that it can see, so
// `run` is only ever started in a PID namespace that is made for it.

import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, describe } from '@jest/globals';
import { formatWrapperInstruction, type WrapperInstruction } from '@muster/crd-schema';
import { buildRestartWrapper, type Command, eventually, findTool, nodeSupport } from '@muster/local-cluster';
import { parseWrapperLine } from '@muster/log-errors';

export const IS_EMULATED = process.env.MUSTER_EMULATE_ARM64 === '1';
export const NOBODY = 65534;
const PATH = '/usr/sbin:/usr/bin:/sbin:/bin';
/** Spaces after each instruction, so that reading it stands out among the wrapper's other reads. */
const PADDING = 100_000;

/** A shell command that waits, and that a trap interrupts at once. */
export const IDLE = 'while :; do sleep 3600 & wait; done';
/** A shell command that waits until the test calls `pod.open(name)`. */
export const until = (name: string) => `until [ -e ${name} ]; do sleep 0.01; done`;

let built = '';
let emulator: string | undefined;
const cleanups: (() => unknown)[] = [];

/** Making a namespace needs what the full node needs. Without that the tests are skipped, except in CI. */
export function describeWrapper(name: string, body: () => void): void {
  const support = nodeSupport();
  if (!support.supported) {
    const why = `The wrapper's tests of ${name} cannot run: ${support.reason}.`;
    if (process.env.CI) throw new Error(why);
    process.stderr.write(`*** SKIPPED. ${why}\n`);
  }
  (support.supported ? describe : describe.skip)(name, () => {
    beforeAll(async () => {
      built = await buildRestartWrapper(IS_EMULATED ? 'arm64' : undefined);
      if (!IS_EMULATED) return;
      // Some tests run as another user, who may not be able to reach the cache.
      emulator = join(tmpdir(), `muster-qemu-${randomUUID()}`);
      fs.copyFileSync(await findTool('qemu-aarch64-static'), emulator);
    });
    afterAll(() => {
      if (emulator) fs.rmSync(emulator, { force: true });
    });
    afterEach(async () => {
      for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
    });
    body();
  });
}

export const asUser = (user: number) =>
  ['setpriv', `--reuid=${user}`, `--regid=${user}`, '--clear-groups', '--pdeathsig=KILL'] as const;

/** The command that runs a copy of the wrapper. */
export const wrapperAt = (program: string, ...args: string[]): Command =>
  emulator ? [emulator, program, ...args] : [program, ...args];

export interface ContainerOptions {
  readonly env?: Readonly<Record<string, string>>;
  /** A program that prepares the process and then executes the wrapper, such as `prlimit`. */
  readonly through?: readonly string[];
  readonly terminal?: boolean;
}

/** What outlasts a container: the volumes and the termination log. Commands run in `directory`. */
export class Pod {
  readonly directory = fs.mkdtempSync(join(tmpdir(), 'muster-wrapper-'));
  readonly program = this.path('wrapper/restart-wrapper');
  #versions = 0;

  constructor(instruction?: WrapperInstruction) {
    cleanups.push(() => fs.rmSync(this.directory, { recursive: true }));
    for (const name of ['wrapper', 'instruction']) fs.mkdirSync(this.path(name));
    this.write('termination-log', '');
    for (const name of ['.', 'wrapper', 'termination-log']) fs.chmodSync(this.path(name), 0o777);
    fs.copyFileSync(built, this.program);
    fs.symlinkSync('..data/json', this.path('instruction/json'));
    this.instruct(instruction ?? '');
  }

  path(name: string): string {
    return join(this.directory, name);
  }

  read(name: string): string {
    return fs.readFileSync(this.path(name), 'utf8');
  }

  write(name: string, content: string | Buffer, mode?: number): void {
    fs.writeFileSync(this.path(name), content, { mode });
  }

  open(name: string): void {
    this.write(name, '');
  }

  /** Replaces the file as the kubelet does: by renaming a link to a new directory. */
  instruct(instruction: WrapperInstruction | string): void {
    const text = typeof instruction === 'string' ? instruction : formatWrapperInstruction(instruction);
    const version = `..${++this.#versions}`;
    fs.mkdirSync(this.path(`instruction/${version}`));
    this.write(`instruction/${version}/json`, text && text.padEnd(PADDING));
    fs.symlinkSync(version, this.path('instruction/..data_tmp'));
    fs.renameSync(this.path('instruction/..data_tmp'), this.path('instruction/..data'));
  }

  /** A string is a script for `sh`. */
  start(command: string | readonly string[], options: ContainerOptions = {}): Container {
    const flags = [
      `--instruction-file=${this.path('instruction/json')}`,
      `--state-dir=${this.path('wrapper')}`,
      `--termination-log=${this.path('termination-log')}`,
    ];
    const argv = typeof command === 'string' ? ['sh', '-c', command] : command;
    return new Container(this, wrapperAt(this.program, 'run', ...flags, '--', ...argv), options);
  }
}

export class Container {
  /** The exit code, once all output has been read. */
  readonly exited: Promise<number | null>;
  readonly child: ChildProcessWithoutNullStreams;
  readonly #pod: Pod;
  readonly #stdout: Buffer[] = [];
  stderr = '';

  constructor(pod: Pod, pid1: readonly string[], { env, through = [], terminal }: ContainerOptions = {}) {
    this.#pod = pod;
    // Like runc, this makes PID 1 the leader of a session. Each program ends with its parent, and the namespace with PID 1.
    const session = ['setsid', ...(terminal ? ['--ctty'] : [])];
    let command = [
      'unshare',
      '--pid',
      '--fork',
      '--kill-child',
      '--mount-proc',
      ...session,
      ...through,
      ...pid1,
    ];
    if (terminal) {
      const quoted = command.map((word) => `'${word.replaceAll("'", `'\\''`)}'`).join(' ');
      // Taking the terminal away from the session that `script` makes sends that session no signal.
      command = ['script', '-qec', `exec setpriv --pdeathsig=KILL ${quoted}`, '/dev/null'];
    }
    this.child = spawn('setpriv', ['--pdeathsig=KILL', ...command], {
      cwd: pod.directory,
      env: { PATH, ...env },
      detached: true,
    });
    this.child.stdout.on('data', (chunk: Buffer) => this.#stdout.push(chunk));
    this.child.stderr.setEncoding('utf8').on('data', (text: string) => (this.stderr += text));
    this.exited = once(this.child, 'close').then(([code]) => code as number | null);
    cleanups.push(() => {
      this.child.kill('SIGKILL');
      this.child.stdout.resume();
      return this.exited;
    });
  }

  get bytes(): Buffer {
    return Buffer.concat(this.#stdout);
  }

  get stdout(): string {
    return this.bytes.toString();
  }

  /** The wrapper's lines as the operator reads them, such as `Starts 1`. With a terminal, they are on stdout. */
  get events(): string[] {
    return (this.stderr || this.stdout)
      .split('\n')
      .flatMap((line) => parseWrapperLine(line) ?? [])
      .map(({ event, attempt }) => `${event} ${attempt}`);
  }

  async reaches(event: string): Promise<void> {
    await this.#waitFor(event, () => this.events.includes(event));
  }

  async prints(text: string): Promise<void> {
    await this.#waitFor(JSON.stringify(text), () => this.stdout.includes(text) || this.stderr.includes(text));
  }

  /** The wrapper's pid outside the namespace. */
  get pid(): number {
    let pid = this.child.pid;
    while (!/^NSpid:.*\t.*\t1$/m.test(proc(pid, 'status'))) pid = parseInt(proc(pid, `task/${pid}/children`));
    return Number(pid);
  }

  signal(name: NodeJS.Signals): void {
    process.kill(this.pid, name);
  }

  /** The name of every process in the container but the wrapper, including those that nobody has reaped. */
  get processes(): string[] {
    const { pid } = this;
    return fs
      .readdirSync(`/proc/${pid}/root/proc`)
      .filter((name) => Number(name) > 1)
      .map((name) => proc(pid, `root/proc/${name}/comm`).trim());
  }

  /** Like `kubectl exec`, it starts a process whose parent stays outside the container. Returns that parent. */
  exec(...command: string[]): ChildProcessWithoutNullStreams {
    const parent = spawn('nsenter', [`--target=${this.pid}`, '--pid', '--', ...command], {
      cwd: this.#pod.directory,
      env: { PATH },
    });
    const exited = once(parent, 'exit');
    cleanups.push(async () => {
      // The namespace cannot end until this parent has reaped its child.
      parent.kill('SIGCONT');
      this.child.kill('SIGKILL');
      await exited;
    });
    return parent;
  }

  /** Resolves once the wrapper has read the instruction and come back to read it again, to show that it did nothing. */
  async instructAndSettle(instruction: WrapperInstruction | string): Promise<void> {
    this.#pod.instruct(instruction);
    const pid = await eventually('the wrapper to start', () => this.pid);
    const bytesRead = () =>
      fs
        .readdirSync(`/proc/${pid}/task`)
        .reduce((sum, task) => sum + Number(/rchar: (\d+)/.exec(proc(pid, `task/${task}/io`))?.[1]), 0);
    // The first read that is counted may have opened the file before it was replaced.
    const enough = bytesRead() + 3 * PADDING;
    const nudge = setInterval(() => this.#pod.open('instruction/nudge'), 2);
    await this.#waitFor('the instruction to be read', () => bytesRead() >= enough).finally(() =>
      clearInterval(nudge),
    );
  }

  #waitFor(what: string, isDone: () => boolean): Promise<void> {
    return eventually(what, () => {
      if (!isDone())
        throw new Error(`stdout: ${this.stdout.slice(-500)}\nstderr: ${this.stderr.slice(-500)}`);
    });
  }
}

function proc(pid: number | undefined, file: string): string {
  return fs.readFileSync(`/proc/${pid}/${file}`, 'utf8');
}

/** What the command prints when it is PID 1 itself, and when the wrapper runs it. */
export async function withAndWithout(command: readonly string[], options: ContainerOptions = {}) {
  const pod = new Pod({ attempt: 1 });
  const [wrapped, bare] = [pod.start(command, options), new Container(pod, command, options)];
  await Promise.all([wrapped.exited, bare.exited]);
  return { wrapped: wrapped.stdout, bare: bare.stdout };
}
