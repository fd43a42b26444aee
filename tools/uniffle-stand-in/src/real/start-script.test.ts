import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { findStartScript } from './start-script.ts';

let home: string;
beforeEach(() => void (home = mkdtempSync(join(tmpdir(), 'muster-start-script-'))));
afterEach(() => rmSync(home, { recursive: true }));

function add(path: string) {
  mkdirSync(dirname(join(home, path)), { recursive: true });
  writeFileSync(join(home, path), '');
  return join(home, path);
}

test('each missing script is reported with the variable to correct', () => {
  expect(() => findStartScript({ home }, {})).toThrow('UNIFFLE_HOME must hold bin/start-shuffle-server.sh');
  add('bin/start-shuffle-server.sh');
  expect(() => findStartScript({ home }, {})).toThrow('Set UNIFFLE_SOURCE');
  expect(() => findStartScript({ home }, { UNIFFLE_SOURCE: home })).toThrow('UNIFFLE_SOURCE must hold');
});

test('the script comes from the source, unless the distribution has one', () => {
  add('bin/start-shuffle-server.sh');
  const env = { UNIFFLE_SOURCE: join(home, 'source') };
  const inSource = add('source/deploy/kubernetes/docker/start.sh');
  expect(findStartScript({ home }, env)).toBe(inSource);
  const own = add('bin/start.sh');
  expect(findStartScript({ home }, env)).toBe(own);
});
