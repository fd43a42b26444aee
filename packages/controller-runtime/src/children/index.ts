export { type ChildKind, type ChildManifest, createChild, deleteChild, patchChild } from './child-actions.ts';
export * from './managed-source.ts';
export * from './plan-child.ts';
export * from './reconcile-child.ts';
export * from './stated-fields.ts';
