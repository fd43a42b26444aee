import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type CustomImage, findTool } from '@muster/local-cluster';
import type { ImageHost, Uniffle } from '../uniffle.ts';
import { startApplication } from './application.ts';
import { type Distribution, hadoopClassPath } from './distribution.ts';
import { QUICK_START, shareJdk } from './jdk.ts';
import { findStartScript } from './start-script.ts';

// The folders and the user of Uniffle's own image.
const RSS_HOME = '/data/rssadmin/rss';
const HADOOP_HOME = '/data/rssadmin/hadoop';
const UID = 1000;

/** With this Java resolves no name by DNS, so a shuffle server runs but never finds a coordinator. */
const NO_DNS = '-Djdk.net.hosts.file=/etc/hosts';

export function real(distribution: Distribution): Uniffle {
  return {
    description: `Apache Uniffle ${distribution.version}`,
    startApplication: (options) => startApplication(distribution, options),
    async provideImages(node, names, { registers = true } = {}) {
      const image = await imageOf(distribution, node);
      const env = { ...image.env, ...(!registers && { SHUFFLE_SERVER_JAVA_OPTS: NO_DNS }) };
      await node.provideCustomImage(names, { ...image, env });
    },
  };
}

/** An image with the layout, the user and the command of Uniffle's own, so that Uniffle's own scripts start it. */
async function imageOf(distribution: Distribution, node: ImageHost): Promise<CustomImage> {
  const startScript = readFileSync(findStartScript(distribution));
  const jdk = await shareJdk(node, distribution.javaHome);
  const lsof = await findTool('lsof');
  const mounted = await node.share(distribution.home);
  const paths = ['bin', 'jars/coordinator', 'jars/server']
    .flatMap((folder) => readdirSync(join(distribution.home, folder)).map((name) => `${folder}/${name}`))
    .filter((path) => path !== 'bin/start.sh');

  // Uniffle's own image has Hadoop's jars only under HADOOP_HOME, so a conf folder that does not set that variable
  // breaks it. To break in the same way, this image keeps any that the distribution includes out of `jars`.
  const isHadoop = (path: string) => /^jars\/\w+\/hadoop-/.test(path);
  const hadoopJars = distribution.hadoopHome
    ? hadoopClassPath(await node.share(distribution.hadoopHome))
    : paths.filter(isHadoop).map((path) => `${mounted}/${path}`);
  const links = paths
    .filter((path) => !isHadoop(path))
    .map((path) => [`${RSS_HOME}/${path}`, `${mounted}/${path}`] as const);

  return {
    user: UID,
    ownFolders: ['/data', '/data/rssadmin', RSS_HOME, '/home/rssadmin'],
    files: {
      ...jdk.files,
      '/etc/passwd': `root:x:0:0::/root:/bin/sh\nrssadmin:x:${UID}:${UID}::/home/rssadmin:/bin/bash\n`,
      [`${RSS_HOME}/bin/start.sh`]: startScript,
      // The scripts need these two programs, which Debian's busybox lacks.
      '/usr/bin/lsof': readFileSync(lsof),
      '/usr/bin/nohup': readFileSync('/usr/bin/nohup'),
      // The scripts call this program only to ask for its class path.
      [`${HADOOP_HOME}/bin/hadoop`]: `#!/bin/sh\necho '${hadoopJars.join(':')}'\n`,
    },
    links: Object.fromEntries(links),
    librariesOf: [...jdk.librariesOf, lsof],
    env: {
      JAVA_HOME: jdk.javaHome,
      // These replace the scripts' settings for G1, which are meant for a large machine.
      COORDINATOR_DEFAULT_GC_ARGS: QUICK_START.join(' '),
      SHUFFLE_SERVER_DEFAULT_GC_ARGS: QUICK_START.join(' '),
    },
    cmd: ['bash', `${RSS_HOME}/bin/start.sh`],
  };
}
