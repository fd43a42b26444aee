import { hasStatus, type KubeClient, Leases } from '@muster/kube-client';

/** The Leases of Kubeflow's operators last 15 s. The rest allows for a clock that differs from ours. */
const RENEWED_WITHIN_MS = 30_000;

/**
 * The namespace in which another operator holds the Lease of this name, if it does in any. An operator with the
 * permissions of one namespace cannot look for the Lease, and so finds none.
 */
export async function namespaceOfHeldLease(
  client: KubeClient,
  name: string,
  { signal, now }: { readonly signal: AbortSignal; readonly now: number },
): Promise<string | undefined> {
  try {
    const leases = await client.list(Leases, { fieldSelector: `metadata.name=${name}`, signal });
    const held = leases.find(
      ({ spec }) => spec?.holderIdentity && now - Date.parse(spec.renewTime ?? '') < RENEWED_WITHIN_MS,
    );
    return held?.metadata.namespace;
  } catch (error) {
    if (hasStatus(error, 403)) return undefined;
    throw error;
  }
}
