import { readFileSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { SetupError } from '@muster/local-cluster';

/** A jar lists the names of its files uncompressed. Of Uniffle's Spark clients, only that for Spark 3 has this class. */
const SPARK_3_CLASS = 'org/apache/spark/shuffle/RssShuffleDataIo.class';

/** The jar that `UNIFFLE_SPARK_CLIENT` names, or undefined when it is not set. A wrong value throws, and never skips a test. */
export function findSparkClient(env: NodeJS.ProcessEnv = process.env): string | undefined {
  if (!env.UNIFFLE_SPARK_CLIENT) return undefined;
  if (!env.UNIFFLE_HOME)
    throw new SetupError(
      'UNIFFLE_SPARK_CLIENT needs real Uniffle. Set UNIFFLE_HOME to an unpacked distribution.',
    );
  const jar = resolve(env.UNIFFLE_SPARK_CLIENT);
  if (statSync(jar, { throwIfNoEntry: false })?.isFile() && readFileSync(jar).includes(SPARK_3_CLASS))
    return jar;
  throw new SetupError(
    `UNIFFLE_SPARK_CLIENT must be Uniffle's client for Spark 3.5, and ${jar} is not. Set it to the file rss-client-spark3-shaded-VERSION.jar.`,
  );
}
