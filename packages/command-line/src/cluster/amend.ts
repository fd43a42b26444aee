import { hasStatus, type Resource, type StoredMeta } from '@muster/kube-client';
import type { Context } from '../context.ts';
import { CommandError } from '../exit.ts';

export interface Amendment {
  readonly annotations?: Readonly<Record<string, string>>;
  readonly spec?: object;
}

/** Patches the very object that was checked, never a successor under its name. */
export async function amend(
  { client }: Context,
  resource: Resource,
  { name, namespace, uid }: StoredMeta,
  { annotations, spec }: Amendment,
): Promise<void> {
  try {
    await client.patch(
      resource,
      { name, namespace },
      { type: 'merge', body: { metadata: { uid, annotations }, spec } },
    );
  } catch (error) {
    if (!hasStatus(error, 403) || !error.message.includes('cannot patch')) throw error;
    throw new CommandError(
      `you may not patch ${resource.plural} in namespace ${namespace}, which this command needs`,
    );
  }
}
