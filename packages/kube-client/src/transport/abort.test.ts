import { getEventListeners } from 'node:events';
import { expect, test } from '@jest/globals';
import { onAbort } from './abort.ts';

test('callbacks share one listener, which goes with the last of them and comes back for the next', () => {
  const controller = new AbortController();
  const listeners = () => getEventListeners(controller.signal, 'abort').length;
  const called = [];
  const [first, second] = [1, 2].map((n) => onAbort(controller.signal, () => called.push(n)));
  first();
  expect(listeners()).toBe(1);
  second();
  expect(listeners()).toBe(0);

  onAbort(controller.signal, () => called.push(3));
  second();
  controller.abort();
  expect(called).toEqual([3]);
});
