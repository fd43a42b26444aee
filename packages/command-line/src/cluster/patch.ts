import { hasStatus, type Resource, type StoredMeta } from '@muster/kube-client';
import type { Context } from '../context.ts';
import { CommandError } from '../exit.ts';

export interface ObjectPatch {
  readonly annotations?: Readonly<Record<string, string>>;
  readonly spec?: object;
}

/**
 * Sends a merge patch that holds only the given fields, so other annotations, such as `muster/record`, are never
 * written. The uid makes it fail if the object has been deleted and created again since it was read.
 */
export async function patchObject(
  { client }: Context,
  resource: Resource,
  { name, namespace, uid }: StoredMeta,
  { annotations, spec }: ObjectPatch,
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
