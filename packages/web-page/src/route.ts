// Everything that the user has chosen is in the URL's fragment, so that links, reloads and the back button all work.

export interface WorkloadName {
  readonly namespace: string;
  readonly kind: string;
  readonly name: string;
}

export type Choices = Readonly<Record<string, string | undefined>>;

export type Route = { readonly choices: Choices } & (
  | { readonly view: 'fleet' | 'usage' | 'unknown' }
  | { readonly view: 'workload'; readonly workload: WorkloadName }
);

export function parseRoute(fragment: string): Route {
  const [, path = '', query = ''] = /^#?\/?([^?]*)\??(.*)$/s.exec(fragment) ?? [];
  const choices = Object.fromEntries(new URLSearchParams(query));
  if (path === '' || path === 'usage') return { view: path || 'fleet', choices };
  // No name in Kubernetes has a character that a URL escapes, so nothing is decoded.
  const [namespace, kind, name, ...rest] = path.split('/');
  return namespace && kind && name && rest.length === 0
    ? { view: 'workload', workload: { namespace, kind, name }, choices }
    : { view: 'unknown', choices };
}

export function queryOf(choices: Choices): string {
  const given = Object.entries(choices).flatMap(([key, value]) => (value ? [[key, value]] : []));
  return new URLSearchParams(given).toString();
}

export function linkTo(path: string, choices: Choices = {}): string {
  const query = queryOf(choices);
  return `#/${path}${query && `?${query}`}`;
}

export function pathOf(
  workload: Omit<WorkloadName, 'namespace'> & { namespace: string | undefined },
): string {
  return [workload.namespace ?? '', workload.kind.toLowerCase(), workload.name]
    .map(encodeURIComponent)
    .join('/');
}
