/** Quotes text, if necessary, so that a POSIX shell reads it as one literal word. */
export function shellWord(text: string): string {
  return /^[\w./:=,@-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}
