export type LogMethod = (fields: object, message: string) => void;

/** The part of pino's logger that the runtime uses. */
export interface Logger {
  readonly debug: LogMethod;
  readonly info: LogMethod;
  readonly warn: LogMethod;
  readonly error: LogMethod;
}
