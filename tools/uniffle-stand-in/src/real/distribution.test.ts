import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { classPath, findDistribution } from './distribution.ts';

let home: string;
beforeEach(() => void (home = mkdtempSync(join(tmpdir(), 'muster-distribution-'))));
afterEach(() => rmSync(home, { recursive: true }));

function add(path: string, content = '') {
  mkdirSync(dirname(join(home, path)), { recursive: true });
  writeFileSync(join(home, path), content, { mode: 0o755 });
}

function addUniffle(version: string) {
  add(`jars/server/shuffle-server-${version}.jar`);
  add(`jars/coordinator/coordinator-${version}.jar`);
}

function addJdk(major: number) {
  add('jdk/bin/javac');
  add(
    'jdk/bin/java',
    `#!/bin/sh\nprintf 'java.home = ${home}/jdk\\njava.specification.version = ${major}\\n' >&2`,
  );
  return { UNIFFLE_HOME: home, JAVA_HOME: join(home, 'jdk'), HADOOP_HOME: join(home, 'hadoop') };
}

test('without UNIFFLE_HOME there is none, but a wrong one is an error', () => {
  expect(findDistribution({})).toBeUndefined();
  expect(() => findDistribution({ UNIFFLE_HOME: home })).toThrow('must hold jars/server');
  addUniffle('0.9.1');
  expect(() => findDistribution({ UNIFFLE_HOME: home })).toThrow('holds 0.9.1');
});

test('Hadoop comes from HADOOP_HOME unless the distribution has it', () => {
  addUniffle('0.10.0');
  const env = addJdk(17);
  expect(() => findDistribution(env)).toThrow('Set HADOOP_HOME');
  add('hadoop/share/hadoop/common/hadoop-common-2.8.5.jar');
  const found = findDistribution(env);
  expect(found && classPath(found, 'server').split(':')).toContain(
    `${home}/hadoop/share/hadoop/common/lib/*`,
  );
  add('jars/server/hadoop-common-2.8.5.jar');
  expect(findDistribution(env)).toMatchObject({ version: '0.10.0', hadoopHome: undefined });
});

test('a JDK that cannot run it is refused', () => {
  addUniffle('0.10.0');
  add('jars/server/hadoop-common-2.8.5.jar');
  expect(() => findDistribution(addJdk(25))).toThrow('JDK from 11 to 22');
});
