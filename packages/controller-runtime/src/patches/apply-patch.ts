import jsonPatch, { type Operation } from 'fast-json-patch';
import { jsonCopy } from './json.ts';
import { applyMergePatch } from './merge-patch.ts';
import { applyStrategicPatch } from './strategic-merge.ts';

/** A patch that can be applied without an API server, which rules out server-side apply. */
export interface LocalPatch {
  readonly type: 'merge' | 'strategic' | 'json';
  readonly body: unknown;
}

/**
 * The result of a patch. Neither argument is changed, and a field of the patch that is `undefined` is ignored, as it
 * would never be sent. A JSON patch throws if one of its operations fails.
 */
export function applyPatch(target: unknown, { type, body }: LocalPatch): unknown {
  switch (type) {
    case 'merge':
      return applyMergePatch(target, body);
    case 'strategic':
      return applyStrategicPatch(target, body);
    case 'json':
      return jsonPatch.applyPatch(jsonCopy(target), jsonCopy(body) as Operation[], true).newDocument;
  }
}
