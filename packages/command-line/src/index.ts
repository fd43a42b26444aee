export { COMPLETE } from './completion/complete.ts';
export { ExitCode } from './exit.ts';
export type { Host, Sink, WebPage } from './host.ts';
export { run } from './run.ts';
export { printable } from './terminal/text.ts';
