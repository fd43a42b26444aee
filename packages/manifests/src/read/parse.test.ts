import { expect, test } from '@jest/globals';
import { readManifests } from './files.ts';
import { LIMITS } from './limits.ts';
import { parseManifests } from './parse.ts';

const HEAD = 'apiVersion: v1\nkind: Toy\n';
const CLEAN = `${HEAD}spec:\n  text: |\n    é\n`;
const toy = { apiVersion: 'v1', kind: 'Toy', spec: { text: 'é\n' } };
const read = (content: string | Buffer) =>
  parseManifests(Buffer.from(content), 'f').map(({ object }) => object);

test.each([
  ['CRLF and a byte-order mark', `\ufeff${CLEAN.replaceAll('\n', '\r\n')}`],
  ['UTF-16 LE', Buffer.from(`\ufeff${CLEAN}`, 'utf16le')],
  ['UTF-16 BE', Buffer.from(`\ufeff${CLEAN}`, 'utf16le').swap16()],
  ['empty documents', `---\n# nothing\n---\n${CLEAN}...\n---\n`],
  ['JSON indented with tabs', JSON.stringify(toy, null, '\t')],
  ['a List', JSON.stringify({ apiVersion: 'v1', kind: 'List', items: [toy] })],
  ['a list of one kind', JSON.stringify({ apiVersion: 'v1', kind: 'ToyList', items: [{ spec: toy.spec }] })],
  ['a merge', `${HEAD}spec:\n  <<: [{ text: "é\\n" }, { text: other }]\n`],
])('reads the same object from %s', (_, content) => expect(read(content)).toEqual([toy]));

test('reads JSON objects in a row', () => {
  expect(read(`${JSON.stringify(toy)}\n${JSON.stringify(toy, null, 2)}\n`)).toEqual([toy, toy]);
});

test('an alias is a copy of what its anchor was at that point', () => {
  const [object] = read(`${HEAD}spec: [&a 1, &b [*a], &a 2, *b, *a]`);
  expect(object).toMatchObject({ spec: [1, [1], 2, [1], 2] });
});

const bomb = Array.from({ length: 30 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`).join('\n');
test.each([
  ['a large file', '#'.repeat(LIMITS.bytes + 1), 'larger than 4 MiB'],
  ['deep brackets', '['.repeat(1e6), 'more than 100 levels'],
  ['deep lists', '- '.repeat(1e5), 'more than 100 levels'],
  ['many aliases', `a: &a 1\nb: [${'*a,'.repeat(1001)}]`, 'more than 1000 aliases'],
  ['aliases of aliases', `a0: &a0 x\n${bomb}`, 'more than 200000 values'],
  ['aliases of a long text', `a: &a ${'x'.repeat(1e5)}\nb: [${'*a,'.repeat(200)}]`, 'longer than 16 MiB'],
  ['an alias inside its anchor', 'a: &a [*a]', 'f:1:8: error: the alias *a contains itself'],
  ['a repeated key', CLEAN + CLEAN, 'f:6:1: error: the key apiVersion is repeated'],
  ['an unfilled template', `${HEAD}name: {{ name }}`, 'unfilled template'],
  ['another encoding', Buffer.from(CLEAN, 'latin1'), 'f:5: error: this is not UTF-8'],
  ['a no-break space', CLEAN.replace(': ', ':\u00a0'), 'no-break space'],
  ['a Markdown fence', `\`\`\`yaml\n${CLEAN}\`\`\`\n`, 'Markdown fence'],
  ['prose', 'hello', 'not a Kubernetes object'],
])('refuses %s', (_, content, message) => expect(() => read(content)).toThrow(message));

test('stops reading an input that has no end', async () => {
  const { problems } = await readManifests(['-'], async function* () {
    for (;;) yield Buffer.alloc(65_536, '#');
  });
  expect(problems).toMatchObject([{ file: '<stdin>', message: expect.stringContaining('larger than') }]);
});
