export * from './metadata.ts';
export * from './ownership.ts';
export * from './replica.ts';
export * from './selector.ts';
export * from './slots.ts';
