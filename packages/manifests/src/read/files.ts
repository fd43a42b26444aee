import { closeSync, openSync, readdirSync, readSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { decodeText } from '@muster/kube-client';
import { ManifestError, type Problem } from '../problem.ts';
import { LIMITS } from './limits.ts';
import { type Manifest, parseManifests } from './parse.ts';

const STANDARD_INPUT = '<stdin>';

const FILE_PROBLEMS: Readonly<Record<string, string>> = {
  ENOENT: 'there is no such file',
  ENOTDIR: 'there is no such file',
  EISDIR: 'this is a folder; name one manifest in it',
  EACCES: 'you may not read this file',
};

export interface ReadResult {
  readonly manifests: readonly Manifest[];
  /** One for each file that could not be read. */
  readonly problems: readonly Problem[];
  /** The files of a folder that are not meant as manifests, such as a `tsconfig.json`. */
  readonly skippedFiles?: readonly string[];
}

/** Reads what `-f` names: files, the manifests directly in a folder, and `-` for standard input. */
export async function readManifests(
  paths: readonly string[],
  stdin: () => AsyncIterable<Uint8Array | string>,
): Promise<ReadResult> {
  const manifests: Manifest[][] = [];
  const problems: Problem[] = [];
  const skippedFiles: string[] = [];
  for (const path of new Set(paths.flatMap(filesIn))) {
    try {
      manifests.push(
        path === '-'
          ? parseManifests(await readStreamUpToLimit(stdin()), STANDARD_INPUT)
          : readManifestFile(path),
      );
    } catch (error) {
      if (!(error instanceof ManifestError)) throw error;
      if (!paths.includes(path) && isOtherFile(path)) skippedFiles.push(path);
      else problems.push(error.problem);
    }
  }
  return { manifests: manifests.flat(), problems, skippedFiles };
}

/**
 * Whether a file that is no valid manifest was never meant as one. This goes by its words, because a job with a syntax
 * error or with no `kind` must stay an error, while a `tsconfig.json` with comments cannot be parsed either.
 */
function isOtherFile(path: string): boolean {
  try {
    const bytes = readUpToLimit(path);
    const text = decodeText(bytes);
    const isMeant =
      (/\bapiVersion\b/i.test(text) && /\bkind\b/i.test(text)) ||
      /(kubeflow\.org|uniffle\.apache\.org)\/v\d|ReplicaSpecs\b|\bshuffleServer\b/.test(text);
    // A NUL means an encoding in which those words could not be seen.
    return !isMeant && !text.includes('\0') && bytes.length <= LIMITS.bytes;
  } catch {
    return false;
  }
}

/** Throws `ManifestError`. */
export function readManifestFile(path: string, shownAs: string = path): Manifest[] {
  let bytes: Buffer;
  try {
    bytes = readUpToLimit(path);
  } catch (error) {
    const { code = '', message } = error as NodeJS.ErrnoException;
    const problem = /^https?:\/\//.test(path)
      ? 'addresses are not fetched; download the file first'
      : undefined;
    throw new ManifestError({ file: shownAs }, problem ?? FILE_PROBLEMS[code] ?? message);
  }
  return parseManifests(bytes, shownAs);
}

function filesIn(path: string): string[] {
  try {
    if (path === '-' || !statSync(path).isDirectory()) return [path];
    const names = readdirSync(path).filter((name) => /\.(ya?ml|json)$/.test(name));
    return names.sort().map((name) => join(path, name));
  } catch {
    // Reading the path will fail too, and that gives the error message.
    return [path];
  }
}

/** Reads at most one byte more than the limit, because a pipe has no size to check first and may never end. */
function readUpToLimit(path: string): Buffer {
  const descriptor = openSync(path, 'r');
  try {
    const buffer = Buffer.allocUnsafe(LIMITS.bytes + 1);
    let length = 0;
    for (let got = 1; got > 0 && length < buffer.length; length += got)
      got = readSync(descriptor, buffer, length, buffer.length - length, null);
    return buffer.subarray(0, length);
  } finally {
    closeSync(descriptor);
  }
}

async function readStreamUpToLimit(stream: AsyncIterable<Uint8Array | string>): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of stream) {
    chunks.push(Buffer.from(chunk));
    length += Buffer.byteLength(chunk);
    if (length > LIMITS.bytes) break;
  }
  return Buffer.concat(chunks);
}
