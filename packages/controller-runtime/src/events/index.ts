export { EventRecorder, type EventRecorderOptions } from './event-recorder.ts';
export type { EventWriterOptions } from './event-writer.ts';
export type * from './recorder.ts';
