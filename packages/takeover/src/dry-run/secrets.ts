// The API server sends a Secret either whole or as its metadata alone. The planner needs only the names of the keys,
// and `managedFields` lists those, so a dry run asks for the metadata and never receives a private key.

import { groupKindOf } from '@muster/controller-runtime/sandbox';
import { type KubeObject, type Resource, Secrets, type Stored } from '@muster/kube-client';

/** The metadata does not show the type. The only Secrets that a planner reads are the jobs' key pairs. */
const SSH_TYPE = 'kubernetes.io/ssh-auth';
/** Assumed for a Secret whose `managedFields` have been cleared. */
const SSH_KEYS = ['ssh-privatekey', 'ssh-publickey'];

export const isSecrets = (resource: Resource): boolean => groupKindOf(resource) === groupKindOf(Secrets);

/** A Secret with empty values. Its annotations are dropped, since `kubectl apply` copies the values into one. */
export function secretFromMetadata({ apiVersion, kind, metadata }: Stored<KubeObject>): KubeObject {
  const { managedFields = [], annotations, ...kept } = metadata;
  const names = managedFields
    .map(({ fieldsV1 = {} }) => fieldsV1 as Partial<Record<string, object>>)
    .flatMap((fields) => Object.keys({ ...fields['f:data'], ...fields['f:stringData'] }))
    .flatMap((field) => (field.startsWith('f:') ? [field.slice(2)] : []));
  const data = Object.fromEntries((names.length > 0 ? names : SSH_KEYS).map((name) => [name, '']));
  return { apiVersion, kind, metadata: kept, type: SSH_TYPE, data } as KubeObject;
}
