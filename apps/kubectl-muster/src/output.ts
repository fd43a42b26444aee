/** Where commands print, so that only `main` touches the process. */
export interface Output {
  out(text: string): void;
  err(text: string): void;
}
