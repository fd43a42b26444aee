export * from './classify.ts';
export * from './deprecated.ts';
export * from './metadata.ts';
export * from './ownership.ts';
export * from './pod.ts';
export * from './record.ts';
export * from './replica.ts';
export * from './selector.ts';
