import { fileURLToPath } from 'node:url';
import { classPath, type Distribution } from './distribution.ts';

export const ENTRY_SCRIPT = fileURLToPath(new URL('entry.sh', import.meta.url));

/** How the entry script finds Java and the jars. */
export function entryEnvironment(distribution: Distribution): Record<string, string> {
  return {
    JAVA_HOME: distribution.javaHome,
    COORDINATOR_JARS: classPath(distribution, 'coordinator'),
    SERVER_JARS: classPath(distribution, 'server'),
  };
}
