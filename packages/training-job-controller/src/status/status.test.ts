import { describe, expect, test } from '@jest/globals';
import { pytorch } from '../frameworks/all.ts';
import { running, started } from '../world.fixture.ts';

const REPLICAS = { Master: 1, Worker: 3 };
const canWait = (world) => world.plan().status.canWait ?? false;

describe('a status', () => {
  test('can wait while workers come up, but not for the last of them', () => {
    const world = started(pytorch, REPLICAS);
    const waits = ['worker-0', 'worker-1', 'worker-2'].map((name) => canWait(world.set(name, 'Running')));
    expect(waits).toEqual([true, true, false]);
  });

  test('can wait when a worker succeeds, though the record cannot', () => {
    const { status, patch } = running(pytorch, REPLICAS).set('worker-0', 'Succeeded', { code: 0 }).plan();
    expect([status.canWait, patch.value.metadata.annotations]).toEqual([
      true,
      { 'muster/record': expect.stringContaining('succeeded') },
    ]);
  });

  test.each([
    ['a condition changes', () => started(pytorch, REPLICAS).set('master-0', 'Running')],
    ['a pod fails', () => running(pytorch, REPLICAS).set('worker-0', 'Failed', { code: 137 })],
    [
      'a count falls',
      () => {
        const world = running(pytorch, REPLICAS);
        world.replicaSpecs.Worker.replicas = 2;
        return world;
      },
    ],
  ])('cannot wait when %s', (_, world) => {
    expect(canWait(world())).toBe(false);
  });
});
