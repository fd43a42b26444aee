import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { SetupError } from '@muster/local-cluster';

export type Role = 'coordinator' | 'server';

export interface Distribution {
  readonly version: string;
  readonly home: string;
  /** Absent when the distribution has Hadoop's jars among its own. */
  readonly hadoopHome: string | undefined;
  readonly javaHome: string;
}

/** What `UNIFFLE_HOME` names, or undefined when it is not set. A wrong value throws, and never skips a test. */
export function findDistribution(env: NodeJS.ProcessEnv = process.env): Distribution | undefined {
  if (!env.UNIFFLE_HOME) return undefined;
  const home = resolve(env.UNIFFLE_HOME);
  const jars = namesIn(join(home, 'jars/server'));
  const version = jars.map((name) => /^shuffle-server-(.+)\.jar$/.exec(name)?.[1]).find(Boolean);
  if (!version || namesIn(join(home, 'jars/coordinator')).length === 0)
    throw new SetupError(`UNIFFLE_HOME must hold jars/server and jars/coordinator, and ${home} does not.`);
  if (!version.startsWith('0.10.'))
    throw new SetupError(`The test application is written for Uniffle 0.10, and ${home} holds ${version}.`);
  const hadoopHome = jars.some(isHadoop) ? undefined : findHadoop(env);
  return { version, home, hadoopHome, javaHome: findJava(env) };
}

export function classPath({ home, hadoopHome }: Distribution, role: Role): string {
  return [`${home}/jars/${role}/*`, ...(hadoopHome ? hadoopClassPath(hadoopHome) : [])].join(':');
}

/** The parts of an unpacked Hadoop release that Uniffle needs. */
export function hadoopClassPath(hadoopHome: string): string[] {
  return ['common', 'common/lib', 'hdfs', 'hdfs/lib'].map((part) => `${hadoopHome}/share/hadoop/${part}/*`);
}

const namesIn = (folder: string) => (existsSync(folder) ? readdirSync(folder) : []);
const isHadoop = (name: string) => name.startsWith('hadoop-common-');

function findHadoop({ HADOOP_HOME: home }: NodeJS.ProcessEnv): string {
  if (home && namesIn(join(home, 'share/hadoop/common')).some(isHadoop)) return resolve(home);
  throw new SetupError('This Uniffle has no Hadoop jars. Set HADOOP_HOME to an unpacked Hadoop release.');
}

function findJava({ JAVA_HOME: home, PATH }: NodeJS.ProcessEnv): string {
  const java = home ? join(home, 'bin/java') : 'java';
  const { stderr } = spawnSync(java, ['-XshowSettings:properties', '-version'], {
    env: { PATH },
    encoding: 'utf8',
  });
  const [found, major] = [/java\.home = (.+)/, /java\.specification\.version = (\d+)/].map(
    (property) => property.exec(stderr ?? '')?.[1],
  );
  // Launching a source file needs 11, and Hadoop's login calls what 23 has switched off.
  if (found && Number(major) >= 11 && Number(major) < 23 && existsSync(join(found, 'bin/javac')))
    return realpathSync(found);
  throw new SetupError('Real Uniffle needs a JDK from 11 to 22. Set JAVA_HOME to one.');
}
