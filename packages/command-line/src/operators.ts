import { Deployments, hasStatus, type Stored } from '@muster/kube-client';
import type { Deployment } from '@muster/kubernetes-api/apps/v1';
import type { Context } from './context.ts';

/** The chart gives this label to each of its Deployments. */
export const OPERATORS = 'app.kubernetes.io/name=muster';

export interface FoundOperators {
  readonly deployments: readonly Stored<Deployment>[];
  /** Why there are none. */
  readonly whyNone?: string;
  readonly isForbidden?: boolean;
}

/** Looks in all namespaces, or if that is forbidden, in the user's own. */
export async function findOperators(
  { client, namespace }: Context,
  labelSelector = OPERATORS,
): Promise<FoundOperators> {
  const listIn = (namespace?: string): Promise<Stored<Deployment>[] | undefined> =>
    client.list(Deployments, { namespace, labelSelector }).catch((error: unknown) => {
      if (hasStatus(error, 403)) return undefined;
      throw error;
    });
  const all = await listIn();
  const deployments = all ?? (await listIn(namespace)) ?? [];
  if (deployments.length > 0) return { deployments };
  const whyNone = all
    ? `no Deployment has the label ${labelSelector}`
    : 'you may not list deployments across all namespaces';
  return { deployments, whyNone, isForbidden: !all };
}
