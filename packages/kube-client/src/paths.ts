import { ApiError } from './errors.ts';
import type { Resource } from './resource.ts';

type Query = Readonly<Record<string, string | number | boolean | undefined>>;

export interface Target {
  readonly namespace?: string | undefined;
  readonly name?: string | undefined;
  readonly subresource?: string | undefined;
}

/** What a path must name: a collection in any or in one namespace, or one object. */
export type Extent = 'selection' | 'collection' | 'object';

// Escaping is not enough: proxies and the API server decode a path before they route it.
const UNSAFE_SEGMENT = /^\.{0,2}$|[/%]|\p{Surrogate}/u;

export function describe(verb: string, resource: Resource, { namespace, name, subresource }: Target): string {
  const kind = subresource ? `${resource.plural}/${subresource}` : resource.plural;
  const within = resource.namespaced ? namespace : undefined;
  if (!name) return `${verb} ${kind}${within ? ` in ${within}` : ''}`;
  return `${verb} ${kind} ${within ? `${within}/` : ''}${name}`;
}

export function groupPath({ apiVersion }: Resource): string {
  return apiVersion.includes('/') ? `/apis/${apiVersion}` : `/api/${apiVersion}`;
}

/** A name that cannot be part of a path is refused here as the server would refuse it, with 400. */
export function pathTo(what: string, resource: Resource, target: Target, extent: Extent): string {
  let path = groupPath(resource);
  if (resource.namespaced && (extent !== 'selection' || target.namespace !== undefined)) {
    path += `/namespaces/${segment(what, 'namespace', target.namespace)}`;
  }
  path += `/${resource.plural}`;
  if (extent === 'object') path += `/${segment(what, 'name', target.name)}`;
  if (target.subresource !== undefined) path += `/${segment(what, 'subresource', target.subresource)}`;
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
