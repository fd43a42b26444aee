export * from './deprecated.ts';
export * from './expectations.ts';
