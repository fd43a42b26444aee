import type { ResourceDefinition } from '@muster/crd-schema';
import { workloadKinds } from '@muster/manifests';
import { CommandError } from '../exit.ts';
import { findKind, findVersions, kindNamed } from './kinds.ts';
import type { Workload } from './workload.ts';

/** The objects that an argument refers to. A kind or name that is left out matches every object. */
export interface WorkloadRef {
  readonly kind?: ResourceDefinition;
  /** Set if the argument leaves no doubt about the version. Otherwise `kind` stands for all of its versions. */
  readonly apiVersion?: string;
  readonly name?: string;
}

function refToKind(word: string): WorkloadRef {
  const kind = kindNamed(word);
  return findVersions(word).length === 1 ? { kind, apiVersion: kind.apiVersion } : { kind };
}

/** One object: `name`, `kind/name` or `kind name`. */
export function parseRef(words: readonly string[]): WorkloadRef & { readonly name: string } {
  const parts = words.flatMap((word) => word.split('/'));
  const [first, second] = parts;
  if (!first || second === '' || parts.length > 2) {
    throw new CommandError(`expected one NAME, KIND/NAME or KIND NAME, not '${words.join(' ')}'`);
  }
  if (second?.includes('=')) throw new CommandError(`unexpected '${second}'; repeat the flag for each value`);
  return second === undefined ? { name: first } : { ...refToKind(first), name: second };
}

/** Any number: nothing, `kind,kind`, `kind name name`, or names that may each have a `kind/`. */
export function parseRefs(words: readonly string[]): WorkloadRef[] {
  const [first, ...names] = words;
  if (first === undefined || (first === 'all' && names.length === 0)) return [{}];
  if (!first.includes(',') && !findKind(first)) return words.map((word) => parseRef([word]));
  const kinds = first.split(',').map(refToKind);
  return kinds.flatMap((kind) => (names.length > 0 ? names.map((name) => ({ ...kind, name })) : [kind]));
}

export function matchesAny({ kind, object: { metadata } }: Workload, refs: readonly WorkloadRef[]): boolean {
  return refs.some((each) => matchesKind(each, kind) && (each.name ?? metadata.name) === metadata.name);
}

/** Every version that these may refer to. A cluster serves only one version of a kind, and answers 404 for another. */
export function kindsOf(refs: readonly WorkloadRef[]): ResourceDefinition[] {
  return workloadKinds.filter((kind) => refs.some((ref) => matchesKind(ref, kind)));
}

function matchesKind(ref: WorkloadRef, { kind, apiVersion }: ResourceDefinition): boolean {
  return (ref.kind?.kind ?? kind) === kind && (ref.apiVersion ?? apiVersion) === apiVersion;
}
