import { expect, it } from '@jest/globals';
import { muster } from '../run.fixture.ts';
import { fillTemplate, parseTemplate } from './template.ts';

// test/control-plane/command-line/jsonpath.test.ts compares the results with those of kubectl.

it('keeps control characters in values from the terminal, but prints those of the template', () => {
  const value = { text: 'a\x1b[2Jb', list: ['\x9b'] };
  expect(fillTemplate(parseTemplate('{.text}{"\\x00"}{.list}'), value)).toBe('ab\0["\\u009b"]');
});

it("finds nothing in JavaScript's own properties", () => {
  const template = parseTemplate('{.constructor}{.__proto__}{.list.length}{.gone}');
  expect(fillTemplate(template, { list: [1], gone: undefined })).toBe('');
});

it.each([
  ['jsonpath={.kind', 'is not closed'],
  ['jsonpath={end}', '{end} has no {range}'],
  ['jsonpath={kind}', "'kind' is not a path"],
  ['jsonpath={.a[?(process.exit())]}', 'cannot be read'],
  ['jsonpath={.a[1+1]}', 'cannot be read'],
  ['jsonpath', "such as jsonpath='{.metadata.name}'"],
])('refuses -o %s before it needs a cluster', async (format, why) => {
  expect(await muster(['status', 'mnist', '-o', format])).toEqual({
    out: '',
    err: expect.stringContaining(why),
    code: 1,
  });
});
