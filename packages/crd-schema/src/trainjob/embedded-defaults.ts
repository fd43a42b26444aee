// Trainer's CRDs give some fields of Kubernetes' own types a default, which the API server then writes into the object.
// Ours give the same ones, so that an object is stored alike, and applied alike, under either CRD.

import { mapChildren, type OpenApiSchema } from '../schema/open-api-schema.ts';
import { own } from '../validation/json.ts';

/** By the name of the field that holds the object. */
const DEFAULTS: Readonly<Record<string, Readonly<Record<string, unknown>>>> = {
  azureDisk: { fsType: 'ext4', readOnly: false },
  fileKeyRef: { optional: false },
  grpc: { service: '' },
  iscsi: { iscsiInterface: 'default' },
  rbd: { keyring: '/etc/ceph/keyring', pool: 'rbd', user: 'admin' },
  scaleIO: { fsType: 'xfs', storageMode: 'ThinProvisioned' },
};

/** With a `name`, each of these refers to an object in the pod's namespace. Server-side apply replaces it as a whole. */
const REFERENCES = ['configMap', 'configMapKeyRef', 'configMapRef', 'secret', 'secretKeyRef', 'secretRef'];

export function withEmbeddedDefaults(schema: OpenApiSchema, field = ''): OpenApiSchema {
  const isReference = REFERENCES.includes(field) && schema.properties?.['name'] !== undefined;
  const defaults = isReference ? { name: '' } : own(DEFAULTS, field);
  return mapChildren(
    isReference ? { ...schema, 'x-kubernetes-map-type': 'atomic' } : schema,
    (child, name) => {
      const value = own(defaults, name);
      return value === undefined ? withEmbeddedDefaults(child, name) : { ...child, default: value };
    },
  );
}
