export { classifyByIndex, ofReplicaType } from '@muster/labels';
export * from './actions.ts';
export * from './control.ts';
export * from './deprecated.ts';
export * from './fake.ts';
export * from './ports.ts';
export * from './replica-services.ts';
export * from './service.ts';
