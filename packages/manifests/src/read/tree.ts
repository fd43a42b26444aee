import { type Alias, isAlias, isMap, isSeq, type ParsedNode, type Scalar, type YAMLMap } from 'yaml';
import { LIMITS } from './limits.ts';
import { resolvePlain } from './scalars.ts';
import { type Refuse, TOO_DEEP, TOO_MANY } from './syntax.ts';

/** A value, and where it and its parts were written. A field's offset is that of its key. */
export interface Tree {
  readonly value: unknown;
  readonly offset: number;
  readonly parts?: ReadonlyMap<string, Tree>;
}

const TAG = 'tag:yaml.org,2002:';
const TYPED = ['int', 'float', 'bool', 'null'].map((name) => TAG + name);

/** Turns the documents of one file into plain JSON, as kubectl would. Each alias becomes a copy. */
export class TreeBuilder {
  readonly #refuse: Refuse;
  readonly #anchors = new Map<string, ParsedNode>();
  readonly #targets = new Map<Alias, ParsedNode>();
  readonly #open = new Set<ParsedNode>();
  #copying = 0;
  #values = 0;
  #characters = 0;

  constructor(refuse: Refuse) {
    this.#refuse = refuse;
  }

  document(root: ParsedNode | null): Tree {
    this.#anchors.clear();
    return this.#build(root);
  }

  #build(node: ParsedNode | null): Tree {
    if (!node) return { value: null, offset: 0 };
    const [offset] = node.range;
    if (isAlias(node)) return this.#copy(node, offset);
    if (++this.#values > LIMITS.values) this.#refuse(offset, TOO_MANY);
    if (node.anchor && this.#copying === 0) this.#anchors.set(node.anchor, node);
    if (!isMap(node) && !isSeq(node)) return { value: this.#scalar(node), offset };

    if (this.#open.add(node).size > LIMITS.depth) this.#refuse(offset, TOO_DEEP);
    const parts = isMap(node)
      ? this.#fields(node)
      : new Map(node.items.map((item, index) => [String(index), this.#build(item)]));
    this.#open.delete(node);
    const entries = [...parts].map(([key, { value }]) => [key, value] as const);
    const value = isMap(node) ? Object.fromEntries(entries) : entries.map(([, item]) => item);
    return { value, offset, parts };
  }

  #copy(alias: Alias, offset: number): Tree {
    // An anchor's name may be reused further down, so each alias remembers the target that it had when it was first
    // read.
    const target = this.#targets.get(alias) ?? this.#anchors.get(alias.source);
    if (!target) this.#refuse(offset, `there is no anchor &${alias.source} above this in its document`);
    if (this.#open.has(target)) this.#refuse(offset, `the alias *${alias.source} contains itself`);
    this.#targets.set(alias, target);
    this.#copying += 1;
    const tree = this.#build(target);
    this.#copying -= 1;
    return { ...tree, offset };
  }

  #scalar({ source, type, tag, range: [offset] }: Scalar.Parsed): unknown {
    this.#characters += source.length;
    if (this.#characters > LIMITS.characters)
      this.#refuse(offset, `this file's aliases make it longer than ${LIMITS.characters / 2 ** 20} MiB`);
    if (tag === `${TAG}binary`) return Buffer.from(source, 'base64').toString();
    const value = (tag ? TYPED.includes(tag) : type === 'PLAIN') ? resolvePlain(source) : source;
    if (Number.isNaN(value)) this.#refuse(offset, `Kubernetes has no number ${source}; put it in quotes`);
    return value;
  }

  #fields({ items }: YAMLMap.Parsed): Map<string, Tree> {
    const fields = new Map<string, Tree>();
    const written = new Set<string>();
    for (const item of items) {
      const { value: key, offset, parts } = this.#build(item.key);
      if (parts || key === null) this.#refuse(offset, 'a key must be a word; is this an unfilled template?');
      const name = String(key);
      const tree = this.#build(item.value);
      if (name === '<<' && (item.key as Scalar).type === 'PLAIN') {
        // Unlike YAML's own rule, kubectl lets a merge replace the keys above it.
        for (const [merged, part] of this.#merged(tree, offset)) fields.set(merged, part);
        continue;
      }
      if (written.has(name))
        this.#refuse(offset, `the key ${name} is repeated; remove one, or put --- between objects`);
      written.add(name);
      fields.set(name, { ...tree, offset });
    }
    return fields;
  }

  #merged(tree: Tree, offset: number): [string, Tree][] {
    const maps = Array.isArray(tree.value) ? [...(tree.parts?.values() ?? [])].reverse() : [tree];
    return maps.flatMap(({ value, parts }) =>
      parts && !Array.isArray(value) ? [...parts] : this.#refuse(offset, '<< takes a map or a list of maps'),
    );
  }
}

/** The offset of a path such as `spec.roles[Worker].ports[0]`, or of its longest prefix that exists. */
export function offsetOf(tree: Tree, path: string): number {
  const [step, entry, field] = /^(?:\[([^\]]*)\]|\.?([^.[]+))/.exec(path) ?? [];
  if (step === undefined) return tree.offset;
  // An unknown field's own name may hold dots.
  const whole = tree.parts?.get(path.replace(/^\./, ''));
  const part = tree.parts?.get(entry ?? field ?? '');
  return whole?.offset ?? (part ? offsetOf(part, path.slice(step.length)) : tree.offset);
}
