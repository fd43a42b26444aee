import { expect, test } from '@jest/globals';
import { standInFor } from './stand-ins.ts';

test.each(['busybox', 'busybox:1.36', 'library/busybox:latest'])('%s is busybox', (image) => {
  expect(standInFor(image)?.name).toBe('busybox');
});

test.each(['example.test/busybox', 'localhost:5000/busybox', 'someone/busybox', 'busybox@sha256:00'])(
  'nothing stands in for %s',
  (image) => {
    expect(standInFor(image)).toBeUndefined();
  },
);
