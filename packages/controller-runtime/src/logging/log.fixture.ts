import type { Logger } from '../logger.ts';

export interface LogEntry {
  readonly level: keyof Logger;
  readonly fields: object;
  readonly message: string;
}

export function recordingLog(): Logger & { at(level: keyof Logger): LogEntry[] } {
  const entries: LogEntry[] = [];
  const writer = (level: keyof Logger) => (fields: object, message: string) =>
    void entries.push({ level, fields, message });
  return {
    debug: writer('debug'),
    info: writer('info'),
    warn: writer('warn'),
    error: writer('error'),
    at: (level) => entries.filter((entry) => entry.level === level),
  };
}
