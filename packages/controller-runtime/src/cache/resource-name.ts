import type { Resource } from '@muster/kube-client';

/** The API group of `group/version`. The core group, `v1`, has the empty name. */
export function groupOf(apiVersion: string): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));
}

/** The resource as kubectl and RBAC errors name it: `pods`, or `deployments.apps`. */
export function qualifiedName({ apiVersion, plural }: Resource): string {
  const group = groupOf(apiVersion);
  return group ? `${plural}.${group}` : plural;
}
