export { formatQuantity, parseDuration, parseQuantity, type Quantity } from '@muster/kubernetes-api';
export * from './crds.ts';
export * from './deprecated.ts';
export * from './records.ts';
export * from './shuffle.ts';
export * from './training.ts';
export * from './trainjob.ts';
export * from './validation.ts';
