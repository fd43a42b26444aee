import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { readProperties, withProperties } from './properties.ts';

it.each([
  ['other lines', '# port 1\na=1\nb  2\nc x y\n\nport 1\n', '# port 1\na=1\nb  2\nc x y\n\nport 2\n'],
  ['the separator and indent', '  port = 1\r\nz:1', '  port = 2\r\nz:1'],
  ['a value that is right', 'po\\\n  rt:\\u0032 ', 'po\\\n  rt:\\u0032 '],
  ['what follows a continued value', 'port 1,\\\n  3\nz 1', 'port 2\nz 1'],
  ['a repeat that does not count', 'port 7\nport 1', 'port 7\nport 2'],
  ['a line that only looks like the key', 'a x\\\nport 1', 'a x\\\nport 1\nport 2'],
  ['line endings when it adds a key', 'a 1\r\n', 'a 1\r\nport 2\r\n'],
  ['a value that ends in a backslash', 'a 1\\', 'a 1\\\n\nport 2'],
  ['a key that a byte order mark hides from Java', '\ufeffport 2', '\ufeffport 2\nport 2'],
  ['an empty file tidy', '', 'port 2'],
])('keeps %s', (_, before, after) => {
  expect(withProperties(before, { port: '2' })).toBe(after);
});

it('replaces a value that is right but for a no-break space, which Java does not trim', () => {
  expect(withProperties('port 2\u00a0', { port: '2' })).toBe('port 2');
});

it('gives a bare key a separator, and leaves a quorum readable', () => {
  expect(withProperties('quorum', { quorum: 'a:1,b:1' })).toBe('quorum a:1,b:1');
});

// Files are built from pieces whose meaning is known, so that the expected values do not come from the parser.
const VALUE_PIECES = {
  x: 'x',
  'a b': 'a b',
  '\\\\': '\\',
  '\\u00e9': 'é',
  '\\:': ':',
  'q=#': 'q=#',
  'y\\\n   z': 'yz',
};
const entry = fc
  .record({
    indent: fc.constantFrom('', '  ', '\t'),
    key: fc.constantFrom('port', 'path', 'other', 'port.range', 'Port'),
    separator: fc.constantFrom(' ', '=', ':', ' = ', '  ', '\t: '),
    pieces: fc.array(fc.constantFrom(...Object.entries(VALUE_PIECES)), { maxLength: 3 }),
  })
  .map(({ indent, key, separator, pieces }) => ({
    text: indent + key + separator + pieces.map(([written]) => written).join(''),
    pair: [key, pieces.map(([, meant]) => meant).join('')] as const,
  }));
const filler = fc
  .constantFrom('', '  ', '# port 1', '! path \\', ' #')
  .map((text) => ({ text, pair: undefined }));
const forced = fc
  .string({ unit: fc.constantFrom(...'a/ =:#\\\né,'), minLength: 1 })
  .filter((value) => value === value.trim());

it('sets the given keys, leaves every other line byte for byte, and then has nothing more to do', () => {
  fc.assert(
    fc.property(
      fc.array(fc.oneof(entry, filler)),
      fc.constantFrom('\n', '\r\n', '\r'),
      fc.boolean(),
      forced,
      forced,
      (lines, newline, ends, port, path) => {
        const written = lines.map(({ text }) => text.replaceAll('\n', newline));
        const edited = withProperties(written.join(newline) + (ends ? newline : ''), { port, path });

        const pairs = lines.flatMap(({ pair }) => (pair ? [pair] : []));
        expect(Object.fromEntries(readProperties(edited) ?? [])).toEqual({
          ...Object.fromEntries(pairs),
          port,
          path,
        });
        const rewritten = ['port', 'path'].map((key) => lines.findLastIndex(({ pair }) => pair?.[0] === key));
        let position = 0;
        for (const line of written.filter((_, index) => !rewritten.includes(index))) {
          position = edited.indexOf(line, position);
          expect(position).toBeGreaterThanOrEqual(0);
          position += line.length;
        }
        expect(withProperties(edited, { port, path })).toBe(edited);
      },
    ),
    { seed: 1, numRuns: 1000 },
  );
});

const PIECES = [
  'port',
  'path',
  'a',
  '2',
  ' ',
  '\t',
  '\f',
  '=',
  ':',
  '#',
  '!',
  '\\',
  '\\',
  '\n',
  '\n',
  '\r',
  '\r\n',
  '\\u0032',
  '\\u',
  '\u00a0',
  '\ufeff',
];

it('changes the meaning of no other key in any text, and nothing in one that Java refuses', () => {
  const property = fc.property(
    fc.string({ unit: fc.constantFrom(...PIECES), maxLength: 20, size: 'max' }),
    forced,
    (text, path) => {
      const before = readProperties(text);
      const edited = withProperties(text, { port: '2', path });
      if (!before) return void expect(edited).toBe(text);
      expect(readProperties(edited)).toEqual(new Map([...before, ['port', '2'], ['path', path]]));
      expect(withProperties(edited, { port: '2', path })).toBe(edited);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 2000 });
});
