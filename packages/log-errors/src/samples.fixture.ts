import { readdirSync, readFileSync } from 'node:fs';

const FOLDER = new URL('../samples/', import.meta.url);

/** Such as `printed/torchrun-exception`. */
export const SAMPLE_NAMES = ['printed', 'assembled'].flatMap((folder) =>
  readdirSync(new URL(folder, FOLDER)).map((file) => `${folder}/${file.replace(/\.log$/, '')}`),
);

export function sample(name: string): string {
  return readFileSync(new URL(`${name}.log`, FOLDER), 'utf8');
}
