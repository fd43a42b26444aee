import { expect, test } from '@jest/globals';
import { printable } from './text.ts';

test.each([
  ['colours', '\u001b[31mloss\u001b[0m', 'loss'],
  ['a window title', '\u001b]0;title\u0007loss', 'loss'],
  ['backspaces, returns and bells', 'lo\b\r\u0007ss', 'loss'],
  ['an eight-bit control', 'lo\u0090ss', 'loss'],
  ['a change of direction', 'lo\u202ess', 'loss'],
])('drops %s', (_, text, shown) => expect(printable(text)).toBe(shown));

test('keeps tabs, line ends and text in any script', () => {
  expect(printable('perte\t損失 📉\n')).toBe('perte\t損失 📉\n');
});
