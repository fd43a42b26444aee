export { applyPatch, type LocalPatch } from './apply-patch.ts';
export type { JsonObject } from './json.ts';
export { createMergePatch } from './merge-patch.ts';
