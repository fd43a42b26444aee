import { hasStatus, type KubeClient, type KubeObject, type Resource } from '@muster/kube-client';

/** Shorter than a hook's 10 s timeout. It covers the wait for a free connection, and every retry. */
const READ_TIMEOUT_MS = 8000;

/** Reads an object that the one under review names. The name comes from a user, and may be any text. */
export async function lookUp<T extends KubeObject>(
  client: Pick<KubeClient, 'get'>,
  resource: Resource<T>,
  ref: { readonly namespace?: string | undefined; readonly name: string },
): Promise<T | undefined> {
  try {
    return await client.get(resource, ref, { signal: AbortSignal.timeout(READ_TIMEOUT_MS) });
  } catch (error) {
    // The client refuses a name that no object can have with 400.
    if (hasStatus(error, 400)) return undefined;
    throw error;
  }
}
