import { ApiError, type KubeObject, type Selection } from '@muster/kube-client';
import { isJsonObject } from '../patches/json.ts';

type Predicate = (object: KubeObject) => boolean;

const EXISTS = /^(?<not>!)?\s*(?<key>[\w./-]+)$/;
const EQUALS = /^(?<key>[\w./-]+)\s*(?:(?<not>!=)|==?)\s*(?<values>[\w.-]*)$/;
const IN_SET = /^(?<key>[\w./-]+)\s+(?<not>not)?in\s*\((?<values>[\w.,\s-]*)\)$/;
const FIELD = /^(?<path>[\w.]+)(?:(?<not>!=)|==?)(?<value>.*)$/;

/** Tests whether an object is among those that a list or a watch asks for. */
export function selectionPredicate({ namespace, labelSelector, fieldSelector }: Selection): Predicate {
  const predicates = [
    // A comma inside parentheses separates values, not requirements.
    ...(labelSelector ? labelSelector.split(/,(?![^(]*\))/).map(labelPredicate) : []),
    ...(fieldSelector ? fieldSelector.split(',').map(fieldPredicate) : []),
  ];
  return (object) =>
    (namespace === undefined || (object.metadata?.namespace ?? namespace) === namespace) &&
    predicates.every((predicate) => predicate(object));
}

function labelPredicate(requirement: string): Predicate {
  const text = requirement.trim();
  const { key, not, values } = (EXISTS.exec(text) ?? EQUALS.exec(text) ?? IN_SET.exec(text))?.groups ?? {};
  if (key === undefined)
    throw badSelector(text, 'key, !key, key=value, key!=value, key in (a,b) or key notin (a,b)');
  const accepted = values?.split(',').map((value) => value.trim());
  return ({ metadata }) => {
    const labels = metadata?.labels ?? {};
    const isMatch = Object.hasOwn(labels, key) && (accepted?.includes(labels[key] ?? '') ?? true);
    return not ? !isMatch : isMatch;
  };
}

function fieldPredicate(requirement: string): Predicate {
  const { path, not, value } = FIELD.exec(requirement)?.groups ?? {};
  if (path === undefined) throw badSelector(requirement, 'path=value or path!=value');
  return (object) => {
    const field = path
      .split('.')
      .reduce<unknown>((at, key) => (isJsonObject(at) ? at[key] : undefined), object);
    const isMatch = String(field ?? '') === value;
    return not ? !isMatch : isMatch;
  };
}

function badSelector(requirement: string, forms: string): ApiError {
  return new ApiError(400, 'BadRequest', `cannot select by ${JSON.stringify(requirement)}: write ${forms}`);
}
