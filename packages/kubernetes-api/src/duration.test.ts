import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { parseDuration } from './duration.ts';

const NANOS = {
  ns: 1n,
  us: 1000n,
  µs: 1000n,
  μs: 1000n,
  ms: 10n ** 6n,
  s: 10n ** 9n,
  m: 6n * 10n ** 10n,
  h: 36n * 10n ** 11n,
};

/** One term of a duration, with its expected value in whole nanoseconds. */
const term = fc
  .record({
    whole: fc.stringMatching(/^\d{0,2}$/),
    fraction: fc.option(fc.stringMatching(/^\d{0,3}$/), { nil: undefined }),
    unit: fc.constantFrom(...Object.entries(NANOS)),
  })
  .filter(({ whole, fraction }) => Boolean(whole || fraction))
  .map(({ whole, fraction, unit: [name, nanos] }) => ({
    text: `${whole}${fraction === undefined ? '' : `.${fraction}`}${name}`,
    nanos: (BigInt(whole + (fraction ?? '')) * nanos) / 10n ** BigInt(fraction?.length ?? 0),
  }));
const duration = fc
  .tuple(fc.constantFrom('', '+', '-'), fc.array(term, { minLength: 1, maxLength: 4 }))
  .map(([sign, terms]) => ({
    text: sign + terms.map(({ text }) => text).join(''),
    ms: Number(terms.reduce((sum, { nanos }) => sum + nanos, 0n) * (sign === '-' ? -1n : 1n)) / 1e6,
  }));

test('a duration is exactly the sum of its terms', () => {
  const property = fc.property(duration, ({ text, ms }) => {
    expect(parseDuration(text)).toBe(ms);
  });
  fc.assert(property, { seed: 1, numRuns: 500, examples: [[{ text: '1.1s', ms: 1100 }]] });
});

test('one stray character anywhere makes it no duration', () => {
  const property = fc.property(
    duration,
    fc.nat(),
    fc.constantFrom(...' \n,_edSH٣\0'),
    ({ text }, at, stray) => {
      const cut = at % (text.length + 1);
      expect(parseDuration(text.slice(0, cut) + stray + text.slice(cut))).toBeUndefined();
    },
  );
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test('whatever is accepted gives a date that can be written', () => {
  const property = fc.property(fc.stringMatching(/^-?\d{1,30}(h|m|s|ns)$/, { size: 'large' }), (text) => {
    expect(new Date(Date.UTC(2030, 0) + (parseDuration(text) ?? 0)).toISOString()).toMatch(/^\d{4}-/);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("the longest is Go's", () => {
  expect(['2562047h', '2562048h', '2562047h48m'].map(parseDuration)).toEqual([
    2_562_047 * 3_600_000,
    undefined,
    undefined,
  ]);
});
