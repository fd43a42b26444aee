import { type FieldError, type ParsedJobDefaults, readJobDefaults } from '@muster/crd-schema';
import { ignoredDefaultWarnings } from './annotation-warnings.ts';
import { isFields } from './json.ts';
import type { Manifest } from './read/parse.ts';

const isNamespace = ({ object }: Manifest): boolean =>
  object.apiVersion === 'v1' && object.kind === 'Namespace';

function readDefaults({ object }: Manifest): ParsedJobDefaults {
  const annotations: unknown = object.metadata?.annotations;
  // A key with no value is checked as empty text, so that the error lists the accepted forms.
  const entries = Object.entries(isFields(annotations) ? annotations : {}).map(([key, value]) => [
    key,
    value ?? '',
  ]);
  return readJobDefaults(Object.fromEntries(entries));
}

/** Whether it is a Namespace that sets defaults for jobs, or was meant to. */
export function setsJobDefaults(manifest: Manifest): boolean {
  if (!isNamespace(manifest)) return false;
  const { values, problems } = readDefaults(manifest);
  return Object.keys(values).length + problems.length + ignoredDefaultWarnings(manifest.object).length > 0;
}

export const jobDefaultErrors = (manifest: Manifest): FieldError[] => readDefaults(manifest).problems;

/** The valid defaults of the Namespaces among these manifests, by name. As with `kubectl apply`, the last one wins. */
export function namespaceDefaultsIn(
  manifests: readonly Manifest[],
): Map<string, Readonly<Record<string, string>>> {
  return new Map(
    manifests
      .filter(isNamespace)
      .map((each) => [each.object.metadata?.name ?? '', readDefaults(each).values]),
  );
}
