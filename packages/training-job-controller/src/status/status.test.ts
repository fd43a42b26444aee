import { describe, expect, test } from '@jest/globals';
import { pytorch } from '../frameworks/all.ts';
import { running, started } from '../test-env.fixture.ts';

const REPLICAS = { Master: 1, Worker: 3 };
const canWait = (env) => env.plan().status.canWait ?? false;

describe('a status', () => {
  test('can wait while workers come up, but not for the last of them', () => {
    const env = started(pytorch, REPLICAS);
    const waits = ['worker-0', 'worker-1', 'worker-2'].map((name) => canWait(env.setPod(name, 'Running')));
    expect(waits).toEqual([true, true, false]);
  });

  test('can wait when a worker succeeds, though the record cannot', () => {
    const { status, patch } = running(pytorch, REPLICAS).setPod('worker-0', 'Succeeded', { code: 0 }).plan();
    expect([status.canWait, patch.value.metadata.annotations]).toEqual([
      true,
      { 'muster/record': expect.stringContaining('succeeded') },
    ]);
  });

  test.each([
    ['a condition changes', () => started(pytorch, REPLICAS).setPod('master-0', 'Running')],
    ['a pod fails', () => running(pytorch, REPLICAS).setPod('worker-0', 'Failed', { code: 137 })],
    [
      'a count falls',
      () => {
        const env = running(pytorch, REPLICAS);
        env.replicaSpecs.Worker.replicas = 2;
        return env;
      },
    ],
  ])('cannot wait when %s', (_, env) => {
    expect(canWait(env())).toBe(false);
  });
});
