export type * from './client.ts';
export * from './errors.ts';
export * from './resource.ts';
