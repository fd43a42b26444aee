import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import { findSparkClient } from './client.ts';

const folder = mkdtempSync(join(tmpdir(), 'muster-spark-client-'));
afterAll(() => rmSync(folder, { recursive: true }));

const find = (path: string) => findSparkClient({ UNIFFLE_HOME: folder, UNIFFLE_SPARK_CLIENT: path });

test('without UNIFFLE_SPARK_CLIENT there is none, and with it UNIFFLE_HOME is needed too', () => {
  expect(findSparkClient({ UNIFFLE_HOME: folder })).toBeUndefined();
  expect(() => findSparkClient({ UNIFFLE_SPARK_CLIENT: 'client.jar' })).toThrow('Set UNIFFLE_HOME');
});

test('only a file that has the client for Spark 3 is accepted', () => {
  const jar = join(folder, 'client.jar');
  expect(() => find(jar)).toThrow('UNIFFLE_SPARK_CLIENT must be');
  expect(() => find(folder)).toThrow('UNIFFLE_SPARK_CLIENT must be');
  writeFileSync(jar, 'org/apache/spark/shuffle/RssShuffleManager.class');
  expect(() => find(jar)).toThrow('UNIFFLE_SPARK_CLIENT must be');
  writeFileSync(jar, 'org/apache/spark/shuffle/RssShuffleDataIo.class');
  expect(find(jar)).toBe(jar);
});
