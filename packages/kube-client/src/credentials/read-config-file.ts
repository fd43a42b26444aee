import { readFileSync } from 'node:fs';
import { ConfigError } from '../errors.ts';
import { decodeText } from '../text.ts';

const FILE_PROBLEMS: Readonly<Record<string, string>> = {
  ENOENT: 'does not exist',
  EACCES: 'is not readable by this user',
  EISDIR: 'is a directory',
  NotCapable: "is not in Deno's --allow-read",
};

/** Throws `ConfigError`, with the message that `describe` makes of a phrase such as "does not exist". */
export function readConfigFile(file: string, describe: (problem: string) => string): string {
  try {
    return decodeText(readFileSync(file));
  } catch (error) {
    const { name, code = name } = error as NodeJS.ErrnoException;
    throw new ConfigError(describe(FILE_PROBLEMS[code] ?? `cannot be read (${code})`));
  }
}
