import { join } from 'node:path';
import { installFromPyPI, type StartOptions } from '@muster/local-cluster';
import type { ImageHost } from '../../uniffle.ts';
import { QUICK_START, shareJdk } from '../jdk.ts';

export const SPARK_VERSION = '3.5.6';

/** The image that `docs/examples/spark/job.yaml` names. */
const IMAGE = `spark-uniffle:${SPARK_VERSION}`;

// The folder and the user of Spark's own image.
const SPARK_HOME = '/opt/spark';
const UID = 185;

export interface SparkImageOptions extends StartOptions {
  /** The jar of Uniffle's Spark client. */
  readonly client: string;
  readonly javaHome: string;
}

/** Serves an image with PySpark and Uniffle's client. The first call installs PySpark. */
export async function provideSparkImage(
  node: ImageHost,
  { client, javaHome, ...options }: SparkImageOptions,
): Promise<void> {
  const installed = await installFromPyPI(
    { pyspark: SPARK_VERSION },
    { ...options, fromSource: ['pyspark'] },
  );
  const jdk = await shareJdk(node, javaHome);
  await node.provideCustomImage([IMAGE], {
    user: UID,
    files: {
      ...jdk.files,
      '/etc/passwd': `root:x:0:0::/root:/bin/sh\nspark:x:${UID}:${UID}::/tmp:/bin/sh\n`,
    },
    links: { [SPARK_HOME]: await node.share(join(installed.sitePackages, 'pyspark')) },
    librariesOf: jdk.librariesOf,
    env: {
      JAVA_HOME: jdk.javaHome,
      SPARK_HOME,
      // Spark's folder is read-only here, so the client cannot be put among its jars.
      SPARK_DIST_CLASSPATH: await node.share(client),
      SPARK_SUBMIT_OPTS: QUICK_START.join(' '),
      PYSPARK_PYTHON: `${await node.share(installed.basePrefix)}/bin/python`,
    },
  });
}
