import { readFileSync } from 'node:fs';
import { SetupError } from '@muster/local-cluster';
import { LineCounter, parseAllDocuments, type ScalarTag } from 'yaml';

// kubectl keeps these two forms from YAML 1.1: `suspend: yes` and `defaultMode: 0755`.
const KUBECTL_SCALARS: ScalarTag[] = [
  {
    tag: 'tag:yaml.org,2002:bool',
    default: true,
    test: /^(?:[yY]|[yY]es|YES|[oO]n|ON|[nN]|[nN]o|NO|[oO]ff|OFF)$/,
    resolve: (word) => /^(y|on)/i.test(word),
  },
  {
    tag: 'tag:yaml.org,2002:int',
    default: true,
    test: /^0[0-7]+$/,
    resolve: (digits) => parseInt(digits, 8),
  },
];

const FILE_PROBLEMS: Record<string, string> = {
  ENOENT: 'there is no such file',
  EISDIR: 'this is a folder; name one manifest in it',
  EACCES: 'you may not read this file',
};

/** The values in a YAML or JSON file. Empty documents are left out. */
export function readDocuments(path: string): unknown[] {
  const lineCounter = new LineCounter();
  const documents = parseAllDocuments(decode(readBytes(path)).replace(/\r\n?/g, '\n'), {
    lineCounter,
    merge: true,
    prettyErrors: false,
    logLevel: 'error',
    customTags: (core) => [...KUBECTL_SCALARS, ...core],
  });
  return documents.flatMap((document) => {
    const [error] = document.errors;
    if (error) throw new SetupError(`line ${lineCounter.linePos(error.pos[0]).line}: ${error.message}`);
    try {
      return (document.toJS() as unknown) ?? [];
    } catch (error) {
      throw new SetupError((error as Error).message);
    }
  });
}

function readBytes(path: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    const { code = '', message } = error as NodeJS.ErrnoException;
    throw new SetupError(FILE_PROBLEMS[code] ?? message);
  }
}

/** Windows PowerShell writes UTF-16. The decoder drops the byte-order mark. */
function decode(bytes: Buffer): string {
  const encoding = { fffe: 'utf-16le', feff: 'utf-16be' }[bytes.toString('hex', 0, 2)] ?? 'utf-8';
  try {
    const text = new TextDecoder(encoding, { fatal: true }).decode(bytes);
    if (!text.includes('\0')) return text;
  } catch {
    // Reported below.
  }
  throw new SetupError('this is not UTF-8 text; save it as UTF-8');
}
