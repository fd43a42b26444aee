import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import type { KubeObject, Stored } from '@muster/kube-client';

export const ROOT = fileURLToPath(new URL('../../', import.meta.url));

export const releasedPath = (path: string): string =>
  fileURLToPath(new URL(`released/${path}`, import.meta.url));

export const readReleased = (name: string) =>
  JSON.parse(readFileSync(releasedPath(`${name}.generated.json`), 'utf8'));

/** An owner and the objects around it, just after the released controller wrote its record. */
export interface Sample {
  readonly controller: 'training' | 'shuffle';
  /** Some fields or states that this record has and the samples before it lack. */
  readonly title: string;
  readonly now: number;
  readonly owner: Stored<KubeObject>;
  readonly children: readonly Stored<KubeObject>[];
}
