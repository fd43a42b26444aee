import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import type { LoggedError } from './logged-error.ts';
import { errorSignature } from './signature.ts';

const lastLines = (text: string): string => errorSignature({ kind: 'LastLines', text });
const raised = (text: string, more: Partial<LoggedError> = {}): string =>
  errorSignature({ kind: 'Exception', text, file: '/app/train.py', line: 7, ...more });

test.each([
  ['failed on rank 0, local_rank=0', 'failed on rank 12, local_rank=4'],
  ['worker (pid 61) is killed', 'worker (pid 7001) is killed'],
  ['lost [10.0.0.7]:5259', 'lost [10.12.3.250]:40112'],
  ['lost [fd00::7]:5259', 'lost [fd00:10:244::1b]:40112'],
  ['no route to fd00::7', 'no route to fd00:10:244::1b'],
  ["host='data', port=8080", "host='data', port=31080"],
  ['2027-01-01 00:02:16,917 giving up', '2027-03-09T17:40:00.1Z giving up'],
  ['Fri Jan  1 00:02:16 UTC 2027', 'Mon Mar 15 17:40:00 UTC 2027'],
  ['E0101 00:01:13.695226    4739 a.cc:2] no', 'E0309 17:40:00.000001 12 a.cc:2] no'],
  ['at 1798761652.53 in runs/20270101-000216', 'at 1798769999.1 in runs/20270309-174000'],
  ['<Model object at 0x7f9f785f0040>', '<Model object at 0x55e71f3af9b0>'],
  ['run 125a484b-81bf-47e2-b9c0-911b2822c9b7', 'run 0f0e0d0c-1111-4222-8333-444455556666'],
  ['cannot open /tmp/tmpab_3xk9z/a', 'cannot open /tmp/tmpqwertyui/a'],
  ['on job-worker-3.job.team.svc:23456', 'on job-master-0.job.team.svc:29500'],
  ['[job-launcher-x7k2p:00041] stop', '[job-launcher-9qzzb:00007] stop'],
  ['on /job:worker/task:1/device:GPU:0 and cuda:3', 'on /job:worker/task:7/device:GPU:2 and cuda:0'],
  ['3/100 [00:04<02:10, 1.31it/s]', '3/100 [00:05<02:41, 1.62s/it]'],
])('%j and %j are the same', (one, other) => {
  expect(lastLines(one)).toBe(lastLines(other));
});

test.each([
  ['step 100', 'step 5000'],
  ['loss 0.25', 'loss 0.5'],
  ['The process exited with code 1', 'The process exited with code 3'],
])('the last lines %j and %j differ', (one, other) => {
  expect(lastLines(one)).not.toBe(lastLines(other));
});

test.each([
  ["KeyError: 'lr'", "KeyError: 'label'"],
  ['ValueError: no data', 'OSError: no data'],
  ['TypeError: got float32', 'TypeError: got float16'],
  ['HTTPError: HTTP Error 403', 'HTTPError: HTTP Error 503'],
])('the exceptions %j and %j differ', (one, other) => {
  expect(raised(one)).not.toBe(raised(other));
});

test('the place tells exceptions apart, and the rank does not', () => {
  const text = 'ValueError: no data';
  expect(raised(text, { line: 8 })).not.toBe(raised(text));
  expect(raised(text, { file: '/app/eval.py' })).not.toBe(raised(text));
  expect(raised(text, { rank: 3 })).toBe(raised(text));
});

test("an exception's numbers count only if its place is unknown", () => {
  const [one, other] = ['OSError: shard_3.tar has shape 4x3', 'OSError: shard_12.tar has shape 16x3'];
  expect(raised(one)).toBe(raised(other));
  expect(raised(one, { file: undefined })).not.toBe(raised(other, { file: undefined }));
});

test('running out of memory at one place is the same error whatever the sizes and the GPU', () => {
  const size = fc.tuple(fc.nat(), fc.constantFrom('bytes', 'MiB', 'GiB')).map((parts) => parts.join(' '));
  const signature = fc
    .tuple(size, fc.nat(7), fc.array(size))
    .map(
      ([wanted, gpu, others]) =>
        `Tried to allocate ${wanted}. GPU ${gpu} is full. ${others.join(' in use. ')}`,
    )
    .map((details) =>
      raised(`torch.OutOfMemoryError: CUDA out of memory. ${details}`, { kind: 'OutOfGpuMemory' }),
    );
  const property = fc.property(signature, signature, (one, other) => {
    expect(one).toBe(other);
  });
  fc.assert(property, { seed: 1 });
});
