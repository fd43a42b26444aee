const UTF_16: Readonly<Record<string, string>> = { fffe: 'utf-16le', feff: 'utf-16be' };

/** The text of a user's file: UTF-8, or UTF-16 with a byte order mark, which `>` writes in Windows PowerShell. */
export function decodeText(bytes: Buffer): string {
  return new TextDecoder(UTF_16[bytes.toString('hex', 0, 2)]).decode(bytes);
}
