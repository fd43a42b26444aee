import { existsSync, readdirSync, readFileSync, readlinkSync, statSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import type { ImageHost } from '../uniffle.ts';

/** Several JVMs share a small machine and none runs for long, so these options trade peak speed for a fast start. */
export const QUICK_START = ['-XX:+UseSerialGC', '-XX:TieredStopAtLevel=1'] as const;

/** What an image needs in order to run the host's JDK. */
export interface SharedJdk {
  /** Its path in a container. */
  readonly javaHome: string;
  readonly files: Readonly<Record<string, Buffer>>;
  readonly librariesOf: readonly string[];
}

export async function shareJdk(node: ImageHost, javaHome: string): Promise<SharedJdk> {
  return {
    javaHome: await node.share(javaHome),
    files: filesLinkedFrom(javaHome),
    librariesOf: ['bin/java', 'lib/server/libjvm.so'].map((path) => join(javaHome, path)),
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
