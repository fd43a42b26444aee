/** The host and path of an image, with Docker's short forms written out and the tag or digest left off. */
export function repositoryOf(image: string): string {
  const name = image.replace(/@.*$/, '').replace(/:[^:/]*$/, '');
  const [first = '', ...rest] = name.split('/');
  const hasHost = rest.length > 0 && (/[.:]/.test(first) || first === 'localhost');
  const [host, path] = hasHost ? [first, rest.join('/')] : [DEFAULT_HOST, name];
  return host === DEFAULT_HOST && !path.includes('/') ? `${host}/library/${path}` : `${host}/${path}`;
}

export function tagOf(image: string): string {
  return /:([^:/]*)$/.exec(image)?.[1] ?? 'latest';
}

/** What a name without a host means. It is part of the naming rule, and is never contacted. */
const DEFAULT_HOST = 'docker.io';
