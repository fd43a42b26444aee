import { expect, test } from '@jest/globals';
import { splitPath } from './paths.ts';

test.each([
  ['/config/out', '/config'],
  ['/coo//./x/out', '/coo/x'],
  ['/a/b/../out', '/a'],
  ['/../out', '/'],
  ['a/out', 'a'],
  ['out', '.'],
])('the file %s is in %s', (path, directory) => {
  expect(splitPath(path)).toEqual({ directory, name: 'out' });
});
