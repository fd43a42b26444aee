export * from './flag.ts';
export * from './help-text.ts';
export { klogFlags } from './klog-flags.ts';
export { nearest } from './nearest.ts';
export { type ParsedFlags, parseFlags } from './parse-flags.ts';
export { serverFlags } from './server-flags.ts';
export { UsageError } from './usage-error.ts';
