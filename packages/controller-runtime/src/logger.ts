type Write = (fields: object, message: string) => void;

/** The part of pino's logger that the runtime uses. */
export interface Logger {
  readonly debug: Write;
  readonly info: Write;
  readonly warn: Write;
  readonly error: Write;
}
