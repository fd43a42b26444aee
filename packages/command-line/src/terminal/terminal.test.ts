import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { parse } from 'yaml';
import { muster } from '../run.fixture.ts';
import { formatData } from './data.ts';
import { renderLine } from './line.ts';
import { table } from './table.ts';
import { formatDuration } from './time.ts';

const CONTROL_CHARACTERS = /[^\P{Cc}\t\n]|\p{Bidi_Control}/u;
const pieces = [
  '\x1b[2J',
  '\x1b]0;title\x07',
  '\x1b',
  '\x9b',
  '\x7f',
  '\x85',
  '\r',
  '\n',
  '\u202e',
  '\0',
  'no',
  ' ',
  '"',
];
const unsafeText = fc.array(fc.constantFrom(...pieces)).map((parts) => parts.join(''));

it('removes control characters from a line, and newlines from a cell', () => {
  const property = fc.property(unsafeText, (text) => {
    expect(renderLine(text)).not.toMatch(CONTROL_CHARACTERS);
    expect(renderLine(table([[text, 'x']])[0] ?? '\n')).not.toContain('\n');
  });
  fc.assert(property, { seed: 1 });
});

it.each(['json', 'yaml'] as const)('keeps control characters in %s, escaped', (format) => {
  const property = fc.property(unsafeText, (text) => {
    const printed = formatData({ text }, format);
    expect(printed).not.toMatch(CONTROL_CHARACTERS);
    expect(parse(printed)).toEqual({ text });
  });
  fc.assert(property, { seed: 1 });
});

it('writes ages in at most two units', () => {
  const ages = [-5, 95, 310, 2820, 11_520, 100_000, 1_100_000].map((seconds) =>
    formatDuration(seconds * 1000),
  );
  expect(ages).toEqual(['0s', '95s', '5m10s', '47m', '3h12m', '27h', '12d']);
});

it.each([
  [true, {}, true],
  [true, { NO_COLOR: '1' }, false],
  [false, {}, false],
])('with a terminal %s and the environment %j, colours: %s', async (isTTY, env, inColour) => {
  expect((await muster(['nope'], { isTTY, env })).err.includes('\x1b[31m')).toBe(inColour);
});
