import { ConfigError } from '../errors.ts';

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

/** A key such as `example.com/team` is not a valid header name, so the API server expects it percent-encoded. */
function escapeKey(key: string): string {
  return encodeURIComponent(key).replaceAll('(', '%28').replaceAll(')', '%29');
}
