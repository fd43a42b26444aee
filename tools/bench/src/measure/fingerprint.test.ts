import { expect, test } from '@jest/globals';
import { fingerprint } from './fingerprint.ts';

const pod = (name: string, uid: string, image = 'train') => ({
  metadata: { name, uid, resourceVersion: uid },
  spec: { containers: [{ image }] },
});

test('order and what the cluster assigns do not change the fingerprint', () => {
  expect(fingerprint([pod('a', '1'), pod('b', '2')])).toBe(fingerprint([pod('b', '3'), pod('a', '4')]));
});

test('another spec changes the fingerprint', () => {
  expect(fingerprint([pod('a', '1')])).not.toBe(fingerprint([pod('a', '1', 'other')]));
});
