import { readFileSync } from 'node:fs';
import type { Cluster, User } from '@kubernetes/client-node';
import { ConfigError } from '../errors.ts';
import { decodeText } from '../text.ts';

/** One cluster and one user, as the configuration names them. No file that they point to has been read. */
export interface Profile {
  readonly cluster: Cluster;
  readonly user: User & { readonly tokenFile?: string | undefined; readonly groups?: readonly string[] };
  readonly namespace: string | undefined;
  /** Where each was defined, for messages: `cluster "x" in kubeconfig /path`. */
  readonly clusterOrigin: string;
  readonly userOrigin: string;
}

const FILE_PROBLEMS: Readonly<Record<string, string>> = {
  ENOENT: 'does not exist',
  EACCES: 'is not readable by this user',
  EISDIR: 'is a directory',
  NotCapable: "is not in Deno's --allow-read",
};

export function readConfigFile(file: string, describe: (problem: string) => string): string {
  try {
    return decodeText(readFileSync(file));
  } catch (error) {
    const { name, code = name } = error as NodeJS.ErrnoException;
    throw new ConfigError(describe(FILE_PROBLEMS[code] ?? `cannot be read (${code})`));
  }
}
