import { readFileSync, statSync } from 'node:fs';

/** The coordinator's view of its exclude file, which changes only when `check` is called. */
export class ExcludeFile {
  readonly #path: string | undefined;
  #modified = 0;
  #ids: ReadonlySet<string> = new Set();

  constructor(path: string | undefined) {
    this.#path = path;
  }

  get ids(): ReadonlySet<string> {
    return this.#ids;
  }

  check(): void {
    if (this.#path === undefined) return;
    try {
      const status = statSync(this.#path, { throwIfNoEntry: false });
      if (!status?.isFile()) this.#ids = new Set();
      else if (Math.floor(status.mtimeMs) !== this.#modified) {
        const lines = readFileSync(this.#path, 'utf8').split(/\r\n|\r|\n/);
        // Only a line with nothing at all on it is skipped: one of spaces counts as an entry.
        const entries = lines.filter((line) => line !== '').map((line) => line.trim());
        this.#ids = new Set(entries.filter((entry) => !entry.startsWith('#')));
        this.#modified = Math.floor(status.mtimeMs);
      }
    } catch {
      // Uniffle keeps the last list when a read fails, as it may while the kubelet swaps the volume.
    }
  }
}
