export const CONFIGURATION_VOLUME = 'configuration';
export const EXCLUDE_VOLUME = 'exclude-nodes-file';

/** `/data/rss1` gives `data-rss1`. */
export function hostVolumeName(hostPath: string): string {
  return hostPath.replace(/^\//, '').replace(/\/$/, '').replaceAll('/', '-');
}

/** A file's directory, in its shortest form as the Go operator mounts it, and its name there. */
export function splitPath(path: string): { readonly directory: string; readonly name: string } {
  const parts = path.split('/');
  const name = parts.pop() ?? '';
  const kept: string[] = [];
  for (const part of parts) {
    if (part === '..') kept.pop();
    else if (part !== '' && part !== '.') kept.push(part);
  }
  return { directory: path.startsWith('/') ? `/${kept.join('/')}` : kept.join('/') || '.', name };
}
