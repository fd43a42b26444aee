import { describe, expect, test } from '@jest/globals';
import { findError } from './find-error.ts';
import { sample, SAMPLE_NAMES } from './samples.fixture.ts';

const traceback = (
  exception: string,
  { prefix = '', top = '<module>', file = '/app/train.py' } = {},
): string =>
  ['Traceback (most recent call last):', `  File "${file}", line 7, in ${top}`, '    run()', exception]
    .map((line) => `${prefix}${line}\n`)
    .join('');
const steps = (count: number): string =>
  Array.from({ length: count }, (_, step) => `step ${step}\n`).join('');
const PEER_GONE = 'RuntimeError: [gloo/transport/tcp/pair.cc:553] Connection closed by peer [10.0.0.7]:5259';
const torchrunEnd = (name: string): string =>
  sample(`printed/${name}`).replace(/^[^]*\n(?=E\d{4} .* failed \()/, '');

describe('a part of a log', () => {
  test('a traceback with no frames is an exception', () => {
    const text = 'ModuleNotFoundError: No module named transformers';
    expect(findError(`Traceback (most recent call last):\n${text}\n`)).toStrictEqual({
      kind: 'Exception',
      text,
    });
  });

  test.each(['', 'ain.py", line 7, in main\n    run()\n', steps(3)])(
    'so is a last error line after %j',
    (before) => {
      expect(findError(`${before}OSError: disk full`)).toStrictEqual({
        kind: 'Exception',
        text: 'OSError: disk full',
      });
    },
  );

  test("every tail from torchrun's own traceback to its root cause gives the rank and the exit code", () => {
    const log = sample('printed/torchrun-exception');
    for (let start = log.lastIndexOf('Traceback ('); start <= log.indexOf('  rank      :'); start++) {
      const error = findError(log.slice(start));
      expect({ start, error }).toEqual({
        start,
        error: { kind: 'LastLines', text: 'The process exited with code 1', rank: 1 },
      });
    }
  });

  test("the end of torchrun's banner has the exception if the script used @record", () => {
    expect(findError(sample('printed/torchrun-record').slice(-1000))?.text).toMatch(
      /^RuntimeError: mat1 and mat2/,
    );
  });

  test.each(
    SAMPLE_NAMES.filter(
      (name) => findError(sample(name))?.kind === 'PeerFailure' && name.startsWith('printed'),
    ),
  )('no tail of %s has an error of its own', (name) => {
    const log = sample(name);
    const kinds = Array.from({ length: 1000 }, (_, length) => findError(log.slice(-length - 1))?.kind);
    expect(kinds.filter((kind) => kind && kind !== 'PeerFailure' && kind !== 'LastLines')).toEqual([]);
  });

  test("the end of JAX's fatal record is a peer failure", () => {
    expect(findError(sample('printed/jax-peer').slice(-1000))).toEqual({
      kind: 'PeerFailure',
      text: 'The call PollForError to the coordination service failed',
    });
  });

  test.each(['', '\n \n', '=====\n-----\n', '\x1b[0m\0'])('%j says nothing', (log) => {
    expect(findError(log)).toBeUndefined();
  });
});

describe('an exception that the program survived', () => {
  const caught = traceback('OSError: try again');

  test.each([
    ['steps', caught + steps(5)],
    ['fewer steps, if a function caught it', traceback('OSError: try again', { top: 'fetch' }) + steps(2)],
    ['other output', caught + 'copied a file\n'.repeat(15)],
    ['a progress bar', caught + '\r 10%|#  | 1/10 [00:01<00:09, 1.0it/s]'.repeat(5)],
    ["steps and a launcher's report", caught + steps(50) + torchrunEnd('torchrun-exit')],
  ])('is not blamed after %s', (_, log) => {
    expect(findError(log)?.kind).toBe('LastLines');
  });

  test('does not hide a lost peer, even one step later', () => {
    const log = caught + steps(1) + traceback(PEER_GONE, { prefix: '[rank0]: ' });
    expect(findError(log)).toMatchObject({ kind: 'PeerFailure', rank: 0 });
  });

  test('does not hide a signal', () => {
    const log = traceback('OSError: try again', { top: 'fetch' }) + torchrunEnd('torchrun-sigkill');
    expect(findError(log)).toMatchObject({ kind: 'Signal', rank: 1 });
  });

  test('does not hide the next exception', () => {
    expect(findError(caught + traceback('ValueError: no data'))?.text).toBe('ValueError: no data');
  });
});

describe('a fatal exception', () => {
  test('is blamed although other ranks ran on until the launcher stopped them', () => {
    const log = traceback('ValueError: no data') + steps(30) + sample('printed/mpirun-exit');
    expect(findError(log)).toMatchObject({ text: 'ValueError: no data', rank: 1 });
  });

  test('is blamed although exit handlers printed after it', () => {
    const log = traceback('ValueError: no data') + 'wandb: loss 0.3\n'.repeat(40);
    expect(findError(log)?.text).toBe('ValueError: no data');
  });

  test("may begin on a progress bar's line", () => {
    const log = `\r 10%|#  | 1/10 [00:01<00:09, 1.0it/s]${traceback('StopIteration', { prefix: '[rank2]: ' })}`;
    expect(findError(log)).toEqual({
      kind: 'Exception',
      text: 'StopIteration',
      rank: 2,
      file: '/app/train.py',
      line: 7,
    });
  });

  test("is not given the launcher's rank if that may be the rank that lost its peer", () => {
    const log = traceback('ValueError: no data') + traceback(PEER_GONE) + torchrunEnd('torchrun-peer');
    expect(findError(log)).toStrictEqual({
      kind: 'Exception',
      text: 'ValueError: no data',
      file: '/app/train.py',
      line: 7,
    });
  });

  test('is placed in a library if no frame is in other code', () => {
    const file = '/usr/lib/python3/dist-packages/trainer/main.py';
    expect(findError(traceback('ValueError: no data', { file }))).toMatchObject({ file, line: 7 });
  });

  test.each([
    ['ValueError: no data', PEER_GONE, 'Exception'],
    [PEER_GONE, 'AttributeError: no checkpoint', 'PeerFailure'],
    ['RuntimeError: CUDA out of memory.', 'AttributeError: no checkpoint', 'OutOfGpuMemory'],
  ])('%s is not hidden by %s in its handler', (first, second, kind) => {
    const between = '\nDuring handling of the above exception, another exception occurred:\n\n';
    expect(findError(traceback(first, { top: 'main' }) + between + traceback(second))?.kind).toBe(kind);
  });
});

test.each([
  ['PeerFailure', 'RuntimeError: Socket Timeout'],
  ['PeerFailure', 'torch.distributed.elastic.rendezvous.api.RendezvousTimeoutError'],
  ['PeerFailure', 'UnavailableError: Error reported from /job:worker/task:1: CUDA out of memory'],
  [
    'PeerFailure',
    'DistBackendError: NCCL error in: a.cpp:1\nncclSystemError: failed\nLast error:\nConnection refused',
  ],
  ['OutOfGpuMemory', "DistBackendError: NCCL error in: a.cpp:1\nLast error:\nCuda failure 2 'out of memory'"],
  ['OutOfGpuMemory', 'torch.AcceleratorError: CUDA error: out of memory'],
  [
    'Exception',
    'DistBackendError: NCCL error in: a.cpp:1, invalid usage\nLast error:\nDuplicate GPU detected',
  ],
  ['Exception', 'ConnectionResetError: [Errno 104] Connection reset by peer'],
  [
    'Exception',
    "requests.exceptions.ConnectionError: HTTPSConnectionPool(host='data', port=443): Read timed out.",
  ],
  [
    'Exception',
    'torch.distributed.DistNetworkError: The server socket has failed to listen on any local network address.',
  ],
  [
    'Exception',
    'ResourceExhaustedError: OOM when allocating tensor with shape[9] and type float on /device:CPU:0',
  ],
  ['Exception', 'MemoryError'],
  ['LastLines', 'KeyboardInterrupt'],
])('the kind is %s for %j', (kind, exception) => {
  expect(findError(traceback(exception))?.kind).toBe(kind);
});

test("Accelerate's own exception gives way to the script's, and otherwise names the signal", () => {
  const file = '/opt/conda/lib/python3.12/site-packages/accelerate/commands/launch.py';
  const own = (end: string): string =>
    traceback(`subprocess.CalledProcessError: Command 'python' ${end}.`, { file });
  const exception = traceback('ValueError: no data');
  expect(findError(exception + own('returned non-zero exit status 1'))?.text).toBe('ValueError: no data');
  expect(findError(own('died with <Signals.SIGKILL: 9>'))?.kind).toBe('Signal');
});

test('a failed check in C++ is an exception, and an error that was only logged is not', () => {
  const record = '0101 00:01:13.695899    4749 tensor.cc:80] Check failed: size > 0';
  expect(findError(`F${record}`)).toEqual({ kind: 'Exception', text: 'Check failed: size > 0' });
  expect(findError(`E${record}`)?.kind).toBe('LastLines');
});

test('the last lines leave out earlier ones rather than cut the last', () => {
  expect(findError(`${'a'.repeat(495)}\nno\tdata\n=====\n\ngiving up\n`)?.text).toBe('no data | giving up');
});

test('a long message keeps its start, and a long path its end', () => {
  const error = findError(
    traceback(`ValueError: ${'😀'.repeat(900)}`, { file: `/${'😀'.repeat(400)}/a.py` }),
  );
  expect(error?.text).toBe(`ValueError: ${'😀'.repeat(243)}…`);
  expect(error?.file).toBe(`…${'😀'.repeat(147)}/a.py`);
});

test('a rank or a line number that is too large is left out', () => {
  const log = '  File "/app/train.py", line 4294967296, in main\nValueError: no data\n[rank4294967296]: done';
  expect(findError(log)).toStrictEqual({ kind: 'Exception', text: 'ValueError: no data' });
});

test.each([
  ['<stdin>', '/usr/lib/python3.12/json/__init__.py', '<stdin>'],
  ['<string>', '/usr/lib/python3.12/json/__init__.py', '<string>'],
  [
    '<string>',
    '/usr/lib/python3.12/multiprocessing/spawn.py',
    '/usr/lib/python3.12/multiprocessing/spawn.py',
  ],
])('an error in %s, which calls %s, is placed in %s', (outer, inner, file) => {
  const frames = [outer, inner].map((each) => `  File "${each}", line 3, in f`);
  expect(findError(['Traceback (most recent call last):', ...frames, 'ValueError: x'].join('\n')).file).toBe(
    file,
  );
});

describe('what is known of the process', () => {
  const raisedIn = (name, ...after) =>
    [
      'Traceback (most recent call last):',
      `  File "/app/train.py", line 9, in ${name}`,
      'ValueError: no data',
      ...after,
    ].join('\n');
  const notes = (count) => Array.from({ length: count }, (_, at) => `COMET INFO: value ${at}`);
  const HYDRA = 'Set the environment variable HYDRA_FULL_ERROR=1 for a complete stack trace.';

  test.each([
    [
      'many lines follow an uncaught exception',
      raisedIn('<module>', ...notes(100)),
      { exitCode: 1 },
      'Exception',
    ],
    ['the same, but it was killed', raisedIn('<module>', ...notes(100)), { exitCode: 137 }, 'LastLines'],
    ['Hydra printed the exception', raisedIn('main', '', HYDRA, ...notes(20)), { exitCode: 1 }, 'Exception'],
    ['it runs, after an uncaught exception', raisedIn('<module>'), 'running', 'Exception'],
    [
      'it runs, and a function caught the exception',
      raisedIn('download', 'Retrying'),
      'running',
      'LastLines',
    ],
    ['it runs, and has made a step since', raisedIn('<module>', 'step 2'), 'running', 'LastLines'],
    [
      'a metric is named like an error',
      'epoch 3\nMeanSquaredError: 0.031\nsaving',
      { exitCode: 1 },
      'LastLines',
    ],
  ])('%s', (_, log, state, kind) => {
    expect(findError(log, state).kind).toBe(kind);
  });
});
