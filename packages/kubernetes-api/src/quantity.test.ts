import { expect, test } from '@jest/globals';
import { formatQuantity, parseQuantity } from './quantity.ts';

test.each([
  ['500m', 500_000_000n, '500m'],
  [0.5, 500_000_000n, '500m'],
  ['1024Mi', 2n ** 30n * 10n ** 9n, '1Gi'],
  ['1.5Ki', 1536n * 10n ** 9n, '1536'],
  ['-2e3', -2000n * 10n ** 9n, '-2k'],
  ['0.1n', 1n, '1n'],
  ['0Gi', 0n, '0'],
])('%s is %s billionths, and is written as %s', (text, nanos, written) => {
  const quantity = parseQuantity(text);
  expect([quantity.nanos, formatQuantity(quantity)]).toEqual([nanos, written]);
});

test.each(['', '.', 'Gi', '1 Gi', '1GB', '1K', '1e100', '9'.repeat(41), null, NaN])(
  '%p is no quantity',
  (value) => {
    expect(parseQuantity(value)).toBeUndefined();
  },
);
