import { parseDuration } from '@muster/kubernetes-api';
import { RECORD_ANNOTATION, RESTORED_ANNOTATION } from '@muster/labels';
import { alternatives, entryPath, type FieldError } from '../validation/field-error.ts';
import { isRecord, own, quote } from '../validation/json.ts';

/** The parsed value of an annotation, or a message that lists the accepted forms. */
export type AnnotationResult<T> = { readonly value: T } | { readonly problem: string };

export type Annotations = Readonly<Record<string, unknown>> | undefined;

export const annotationPath = (key: string): string => entryPath('metadata.annotations', key);

export function annotationsOf(object: unknown): Annotations {
  const annotations = isRecord(object) && isRecord(object['metadata']) && object['metadata']['annotations'];
  return isRecord(annotations) ? annotations : undefined;
}

const OF_EVERY_OWNER: readonly string[] = [RECORD_ANNOTATION, RESTORED_ANNOTATION];

/** One problem for each `muster/` key that is neither `known` nor one that Muster writes itself. */
export function unknownKeyProblems(
  annotations: Annotations,
  known: readonly string[],
  writtenByMuster: readonly string[] = [],
): FieldError[] {
  return Object.keys(annotations ?? {})
    .filter((key) => key.startsWith('muster/') && !writtenByMuster.includes(key) && !known.includes(key))
    .map((key) => ({
      type: 'Unknown',
      path: annotationPath(key),
      message: `is not a known annotation: use ${alternatives(known)}`,
    }));
}

/** Reads one object's `muster/` annotations, and collects what is wrong with them. */
export class AnnotationReader {
  readonly problems: FieldError[];
  readonly #annotations: Annotations;

  constructor(annotations: Annotations, known: readonly string[]) {
    this.#annotations = annotations;
    this.problems = unknownKeyProblems(annotations, known, OF_EVERY_OWNER);
    this.read(RESTORED_ANNOTATION, oneOf('true'));
  }

  /** Gives `undefined` if the annotation is absent or invalid. The text `off` is valid, and gives `{ value: undefined }`. */
  read<T>(key: string, reader: (text: string) => AnnotationResult<T>): { readonly value: T } | undefined {
    const text = own(this.#annotations, key);
    if (text === undefined) return undefined;
    const result =
      typeof text === 'string' ? reader(text) : { problem: `must be a string, not ${quote(text)}` };
    if ('value' in result) return result;
    this.problems.push({ type: 'Invalid', path: annotationPath(key), message: result.problem });
    return undefined;
  }
}

/** In milliseconds. */
export function durationOrOff(text: string): AnnotationResult<number | undefined> {
  if (text === 'off') return { value: undefined };
  const value = parseDuration(text) ?? 0;
  return value > 0
    ? { value }
    : { problem: `must be off or a duration above zero, such as 90s, 15m or 1h30m, not ${quote(text)}` };
}

export function oneOf<const T extends string>(
  ...choices: readonly T[]
): (text: string) => AnnotationResult<T> {
  return (text) => {
    const value = choices.find((choice) => choice === text);
    return value ? { value } : { problem: `must be ${alternatives(choices)}, not ${quote(text)}` };
  };
}
