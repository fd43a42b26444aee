import { ConfigError } from '../errors.ts';
import type { Impersonation } from './types.ts';

/** The fields of a kubeconfig's user that name whom to impersonate. */
export interface ImpersonationFields {
  readonly as?: unknown;
  readonly 'as-uid'?: unknown;
  readonly 'as-groups'?: unknown;
  readonly 'as-user-extra'?: unknown;
}

/** The headers that kubectl sends beside `Impersonate-User`, which is the only one that `KubeConfig` sends. */
export function impersonationHeaders(
  origin: string,
  { as, 'as-uid': uid, 'as-groups': groups, 'as-user-extra': extra }: ImpersonationFields,
): Record<string, string | string[]> {
  const headers: Record<string, string | string[]> = {};
  const addList = (header: string, field: string, values: unknown): void => {
    if (values == null) return;
    if (!Array.isArray(values))
      throw new ConfigError(`${origin}: ${field} is not a list; write it as [a, b]`);
    if (values.length > 0) headers[header] = values.map(String);
  };

  if (uid) headers['impersonate-uid'] = String(uid);
  addList('impersonate-group', 'as-groups', groups);
  if (extra != null && (typeof extra !== 'object' || Array.isArray(extra))) {
    throw new ConfigError(`${origin}: as-user-extra is not a map; write it as {key: [a, b]}`);
  }
  for (const [key, values] of Object.entries(extra ?? {})) {
    addList(`impersonate-extra-${escapeKey(key)}`, `as-user-extra.${key}`, values);
  }
  if (!as && Object.keys(headers).length > 0) {
    throw new ConfigError(`${origin}: as-uid, as-groups and as-user-extra need a user name; set "as"`);
  }
  return headers;
}

/** The headers that replace the kubeconfig's. `configuredUser` is the kubeconfig's `as`. */
export function overridingHeaders(
  { user, groups = [], uid }: Impersonation,
  configuredUser: string | undefined,
): Record<string, string | string[]> {
  if (!user && !configuredUser && (uid || groups.length > 0))
    throw new ConfigError('impersonating a group or a uid needs a user name; add --as');
  return {
    ...(user && { 'impersonate-user': headerValue(user) }),
    ...(groups.length > 0 && { 'impersonate-group': groups.map(headerValue) }),
    ...(uid && { 'impersonate-uid': headerValue(uid) }),
  };
}

/** Node writes a header as Latin-1 and the API server reads it as UTF-8, so each byte is given as one character. */
function headerValue(name: string): string {
  if (/\p{Cc}/u.test(name))
    throw new ConfigError(`cannot impersonate ${JSON.stringify(name)}: it has a control character`);
  return Buffer.from(name).toString('latin1');
}

/** A key such as `example.com/team` is not a valid header name, so the API server expects it percent-encoded. */
function escapeKey(key: string): string {
  return encodeURIComponent(key).replaceAll('(', '%28').replaceAll(')', '%29');
}
