import { decodeText, type KubeObject } from '@muster/kube-client';
import { LineCounter } from 'yaml';
import { isFields } from '../json.ts';
import { ManifestError, type SourceLocation } from '../problem.ts';
import { LIMITS } from './limits.ts';
import { parseDocuments, type Refuse } from './syntax.ts';
import { offsetOf, type Tree, TreeBuilder } from './tree.ts';

/** One object of a file. Nothing but its `apiVersion` and `kind` has been checked. */
export interface Manifest {
  readonly object: KubeObject & { readonly apiVersion: string; readonly kind: string };
  /** Where a field is written. For a missing field, where its nearest ancestor is. */
  locate(path: string): SourceLocation;
}

/** The objects in a file's bytes, with each list replaced by its items. Throws `ManifestError`. */
export function parseManifests(bytes: Buffer, file: string): Manifest[] {
  const lines = new LineCounter();
  const locationAt = (offset: number): SourceLocation => {
    const { line, col } = lines.linePos(offset);
    return { file, line, column: col };
  };
  const refuse: Refuse = (offset, message) => {
    throw new ManifestError(locationAt(offset), message);
  };
  const builder = new TreeBuilder(refuse);
  const trees = Array.from(parseDocuments(textOf(bytes, file), lines, refuse), ({ contents }) =>
    builder.document(contents),
  );
  return trees
    .flatMap((tree) => flattenLists(tree, {}))
    .map((tree) => {
      const { apiVersion, kind } = isFields(tree.value) ? tree.value : {};
      if (typeof apiVersion !== 'string' || typeof kind !== 'string')
        refuse(tree.offset, 'this is not a Kubernetes object: it needs apiVersion and kind');
      return { object: tree.value as Manifest['object'], locate: (path) => locationAt(offsetOf(tree, path)) };
    });
}

function textOf(bytes: Buffer, file: string): string {
  if (bytes.length > LIMITS.bytes)
    throw new ManifestError({ file }, `this file is larger than ${LIMITS.bytes / 2 ** 20} MiB; split it`);
  // Files that were joined with cat each keep their byte-order mark.
  const text = decodeText(bytes)
    .replace(/\r\n?/g, '\n')
    .replace(/^\ufeff+/gm, '');
  const isDamaged = text.includes('\ufffd') && !bytes.includes('\ufffd');
  const at = text.indexOf(isDamaged ? '\ufffd' : '\0');
  if (at < 0) return text;
  const line = text.slice(0, at).split('\n').length;
  throw new ManifestError({ file, line }, 'this is not UTF-8 text; save it as UTF-8');
}

/** The items of a list such as `PyTorchJobList` may leave out apiVersion and kind, which `type` then supplies. */
function flattenLists(tree: Tree, type: object): Tree[] {
  const { value, parts } = tree;
  if (value === null) return [];
  if (Array.isArray(value)) return [...(parts?.values() ?? [])].flatMap((item) => flattenLists(item, type));
  if (!isFields(value)) return [tree];
  const { apiVersion, kind } = value;
  const items = parts?.get('items');
  if (!items || typeof kind !== 'string' || !kind.endsWith('List'))
    return [{ ...tree, value: { ...type, ...value } }];
  return flattenLists(items, kind === 'List' ? {} : { apiVersion, kind: kind.slice(0, -'List'.length) });
}
