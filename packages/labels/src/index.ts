export * from './metadata.ts';
export * from './ownership.ts';
export * from './record.ts';
export * from './replica.ts';
export * from './selector.ts';
export * from './slots.ts';
