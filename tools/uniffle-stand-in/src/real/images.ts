import { existsSync, readdirSync, readFileSync, readlinkSync, statSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import type { Uniffle } from '../uniffle.ts';
import { startApplication } from './application.ts';
import type { Distribution } from './distribution.ts';
import { ENTRY_SCRIPT, entryEnvironment } from './entry.ts';

/** Hadoop's login fails for a user without a name, and a pod may run as anyone. */
const NAME_THE_USER = 'echo "uniffle:x:$(id -u):$(id -g)::/tmp:/bin/sh" >>/etc/passwd';

export function real(distribution: Distribution): Uniffle {
  const { version, home, hadoopHome, javaHome } = distribution;
  return {
    description: `Apache Uniffle ${version}`,
    startApplication: (options) => startApplication(distribution, options),
    async provideImages(node, names, { registers = true } = {}) {
      const mounted = {
        version,
        home: await node.share(home),
        hadoopHome: hadoopHome && (await node.share(hadoopHome)),
        javaHome: await node.share(javaHome),
      };
      const script = '/opt/uniffle-entry.sh';
      const linked = ['bin/java', 'lib/server/libjvm.so'].map((path) => join(javaHome, path));
      await node.provideCustomImage(names, {
        files: {
          ...filesLinkedFrom(javaHome),
          '/etc/passwd': 'root:x:0:0::/root:/bin/sh\n',
          [script]: readFileSync(ENTRY_SCRIPT),
        },
        librariesOf: linked,
        env: { ...entryEnvironment(mounted), STAND_IN_REGISTERS: String(registers) },
        entrypoint: ['/bin/sh', '-c', `${NAME_THE_USER}; exec ${script}`],
      });
    },
  };
}

/** A Linux distribution's JDK keeps its settings in /etc, behind links that a mount alone would break. */
function filesLinkedFrom(javaHome: string): Record<string, Buffer> {
  const targets = ['conf', 'lib']
    .flatMap((folder) => readdirSync(join(javaHome, folder), { recursive: true, withFileTypes: true }))
    .filter((entry) => entry.isSymbolicLink())
    .map((entry) => readlinkSync(join(entry.parentPath, entry.name)))
    .filter((target) => isAbsolute(target) && existsSync(target) && statSync(target).isFile());
  return Object.fromEntries(targets.map((target) => [target, readFileSync(target)]));
}
