import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { plainLine } from './plain-line.ts';
import { UNSAFE_CHARACTER, untrustedText } from './untrusted-text.fixture.ts';

test.each([
  ['indentation and tabs stay', '  a\tb é 😀', '  a\tb é 😀'],
  ['a progress bar is left in its last state', '\r1/3\r2/3\r3/3\r\x1b[K\r', '3/3'],
  ['colours go', '\x1b[1;31mred\x1b[0m \x9b1mbold', 'red bold'],
  ["a link's address goes", '\x1b]8;;https://example.com\x1b\\text\x1b]8;;\x07', 'text'],
  ['an unfinished control string goes', 'a\x9d52;c;secret', 'a'],
  ['changes of direction go', 'a\u202eb\u2066c', 'abc'],
  ['other control characters become spaces', 'a\0b\nc\x85d\u2028e', 'a b c d e'],
  ['lone surrogates are replaced, and not joined', '\ud83d\x1b[m\ude00', '\ufffd\ufffd'],
  ['a long line is cut between characters', `a${'😀'.repeat(9000)}`, `a${'😀'.repeat(999)}`],
])('%s', (_, line, shown) => {
  expect(plainLine(line)).toBe(shown);
});

test('any text becomes a bounded, printable line that a second call leaves alone', () => {
  const property = fc.property(untrustedText, (text) => {
    const line = plainLine(text);
    expect(line.length).toBeLessThanOrEqual(2000);
    expect(line.replaceAll('\t', ' ')).not.toMatch(UNSAFE_CHARACTER);
    expect(plainLine(line)).toBe(line);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
