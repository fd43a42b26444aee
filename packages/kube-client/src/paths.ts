import { ApiError } from './errors.ts';
import type { Resource } from './resource.ts';

type Query = Readonly<Record<string, string | number | boolean | undefined>>;

export interface PathParts {
  readonly namespace?: string | undefined;
  readonly name?: string | undefined;
  readonly subresource?: string | undefined;
}

/** What a path names: a collection whose namespace is optional, a collection in one namespace, or one object. */
export type PathScope = 'selection' | 'collection' | 'object';

// Escaping is not enough: proxies and the API server decode a path before they route it.
const UNSAFE_SEGMENT = /^\.{0,2}$|[/%]|\p{Surrogate}/u;

export function describe(
  verb: string,
  resource: Resource,
  { namespace, name, subresource }: PathParts,
): string {
  const kind = subresource ? `${resource.plural}/${subresource}` : resource.plural;
  const within = resource.namespaced ? namespace : undefined;
  if (!name) return `${verb} ${kind}${within ? ` in ${within}` : ''}`;
  return `${verb} ${kind} ${within ? `${within}/` : ''}${name}`;
}

export function groupPath({ apiVersion }: Resource): string {
  return apiVersion.includes('/') ? `/apis/${apiVersion}` : `/api/${apiVersion}`;
}

/** A name that cannot be part of a path is rejected here with 400, as the API server would reject it. */
export function pathTo(what: string, resource: Resource, parts: PathParts, scope: PathScope): string {
  let path = groupPath(resource);
  if (resource.namespaced && (scope !== 'selection' || parts.namespace !== undefined)) {
    path += `/namespaces/${segment(what, 'namespace', parts.namespace)}`;
  }
  path += `/${resource.plural}`;
  if (scope === 'object') path += `/${segment(what, 'name', parts.name)}`;
  if (parts.subresource !== undefined) path += `/${segment(what, 'subresource', parts.subresource)}`;
  return path;
}

export function queryOf(query: Query): string {
  let text = '';
  for (const key in query) {
    const value = query[key];
    if (value !== undefined && value !== '') text += `${text ? '&' : '?'}${key}=${encodeURIComponent(value)}`;
  }
  return text;
}

function segment(what: string, field: string, value = ''): string {
  if (!UNSAFE_SEGMENT.test(value)) return encodeURIComponent(value);
  const problem = value
    ? `${JSON.stringify(value)} may not be "." or "..", or contain "/" or "%"`
    : 'is missing';
  throw new ApiError(400, 'BadRequest', `${what}: the ${field} ${problem}`);
}
