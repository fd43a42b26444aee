import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';

export function pathDirectories(): string[] {
  return (process.env.PATH ?? '').split(delimiter).filter(Boolean);
}

/** Every executable of this name, in the order of the directories. */
export function findExecutables(name: string, directories: readonly string[] = pathDirectories()): string[] {
  return directories.map((directory) => resolve(directory, name)).filter(isExecutable);
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
