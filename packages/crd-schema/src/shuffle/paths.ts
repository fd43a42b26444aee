export const CONFIGURATION_VOLUME = 'configuration';
export const EXCLUDE_VOLUME = 'exclude-nodes-file';

/** `/data/rss1` gives `data-rss1`. */
export function hostVolumeName(hostPath: string): string {
  return hostPath.replace(/^\//, '').replace(/\/$/, '').replaceAll('/', '-');
}

/** A file's directory and its name there. */
export function splitPath(path: string): { readonly directory: string; readonly name: string } {
  const slash = path.lastIndexOf('/');
  return { directory: slash < 0 ? '.' : path.slice(0, slash) || '/', name: path.slice(slash + 1) };
}
