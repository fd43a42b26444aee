import { readFile } from 'node:fs/promises';
import { ConfigError } from '@muster/kube-client';
import { certificatesIn, leafOf, toBundle } from './inspect.ts';
import type { CertificateSource } from './source.ts';

export interface CertificateFiles {
  readonly cert: string;
  readonly key: string;
  /** Without it, the `caBundle` is left to someone else. */
  readonly ca?: string | undefined;
}

/** Reads the files on every call. Watching them would miss the swap of a link by which the kubelet updates a mount. */
export function fileSource(files: CertificateFiles): CertificateSource {
  return {
    selfIssued: false,
    async obtain(published) {
      const pair = { cert: await read(files.cert), key: await read(files.key) };
      if (!leafOf(pair))
        throw new ConfigError(`${files.cert} and ${files.key} must be a certificate and its key, in PEM`);
      if (files.ca === undefined) return { ...pair, bundle: undefined };
      const ca = await read(files.ca);
      if (certificatesIn(ca).length === 0) throw new ConfigError(`${files.ca} holds no certificate in PEM`);
      return { ...pair, bundle: bundleWith(ca, published) };
    },
  };
}

/** Replicas get new files at different times, so the CAs before these stay, and nobody takes the newer ones out. */
export function bundleWith(ca: string, published: readonly string[]): string {
  const own = certificatesIn(ca);
  const earlier = certificatesIn(...published);
  const all = certificatesIn(ca, ...published);
  return toBundle(all.length === earlier.length ? earlier : all.slice(0, 2 * own.length));
}

async function read(file: string): Promise<string> {
  try {
    return await readFile(file, 'utf8');
  } catch (error) {
    throw new ConfigError(`cannot read ${file}: ${(error as Error).message}`, { cause: error });
  }
}
