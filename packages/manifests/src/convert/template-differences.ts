import { isDeepStrictEqual } from 'node:util';
import { isFields } from '../json.ts';
import type { Finding, SourceJob } from './source-job.ts';

const MAX_SHOWN = 200;

interface Difference {
  readonly path: string;
  readonly kept: unknown;
  readonly lost: unknown;
}

/** Each field in which the other replica type differs from the one whose template all pods get. */
export function templateDifferences({ groups, chosen }: SourceJob): Finding[] {
  const contentOf = ({ restartPolicy, template }: typeof chosen) => ({
    restartPolicy,
    template: { metadata: {}, ...template },
  });
  return groups.flatMap((group) =>
    differences(contentOf(chosen), contentOf(group), group.path).map(({ path, kept, lost }) => ({
      path,
      message:
        `the ${group.type} has ${show(lost)} where the ${chosen.type} has ${show(kept)}, and all pods get the ${chosen.type}'s; ` +
        `use --template ${group.type.toLowerCase()}, or write one template that suits every rank`,
    })),
  );
}

function differences(kept: unknown, lost: unknown, path: string): Difference[] {
  if (isDeepStrictEqual(kept, lost)) return [];
  if (isFields(kept) && isFields(lost)) {
    return Object.keys({ ...lost, ...kept }).flatMap((key) =>
      differences(kept[key], lost[key], /^\w+$/.test(key) ? `${path}.${key}` : `${path}[${key}]`),
    );
  }
  if (!Array.isArray(kept) || !Array.isArray(lost)) return [{ path, kept, lost }];
  if (!isNamedList(kept) || !isNamedList(lost)) {
    // Such as arguments, which tend to begin alike.
    const first = [...lost, undefined].findIndex(
      (each, position) => !isDeepStrictEqual(each, kept[position]),
    );
    return [{ path: `${path}[${first}]`, kept: kept.slice(first), lost: lost.slice(first) }];
  }
  const [keptByName, lostByName] = [kept, lost].map((list) => new Map(list.map((each) => [each.name, each])));
  const found = [
    ...lost.flatMap((each, position) =>
      differences(keptByName?.get(each.name), each, `${path}[${position}]`),
    ),
    ...kept
      .filter(({ name }) => !lostByName?.has(name))
      .map((each) => ({ path, kept: each, lost: undefined })),
  ];
  // The same entries in another order: that matters for init containers and for variables that refer to each other.
  return found.length > 0
    ? found
    : [{ path, kept: kept.map(({ name }) => name), lost: lost.map(({ name }) => name) }];
}

/** Such as containers, variables and volumes. */
function isNamedList(value: unknown[]): value is { readonly name: unknown }[] {
  const names = new Set(value.map((each) => (isFields(each) ? each.name : undefined)));
  return !names.has(undefined) && names.size === value.length;
}

function show(value: unknown): string {
  if (value === undefined) return 'nothing';
  const text = JSON.stringify(value);
  return text.length > MAX_SHOWN ? `${text.slice(0, MAX_SHOWN)}...` : text;
}
