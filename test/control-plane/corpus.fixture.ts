import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

// Kubeflow's and Uniffle's own manifests and CRDs. They are in a folder next to the checkout, so a plain clone does not have them.
const corpus = fileURLToPath(new URL('../../../shared/corpus/', import.meta.url));

export const hasCorpus = existsSync(corpus);

/** File names and their text; nothing without a corpus. */
export function readCorpus(
  folder: 'crds' | 'training' | 'shuffle',
  prefix = '',
): [name: string, text: string][] {
  if (!hasCorpus) return [];
  return readdirSync(`${corpus}${folder}`)
    .filter((name) => name.startsWith(prefix))
    .map((name) => [name, readFileSync(`${corpus}${folder}/${name}`, 'utf8')]);
}

/** The CRDs whose file names start with one of `prefixes`, as one YAML stream. */
export function upstreamCrds(prefixes = ['kubeflow.org_', 'uniffle.']): string {
  return prefixes.flatMap((prefix) => readCorpus('crds', prefix).map(([, text]) => text)).join('\n---\n');
}

/** mpi-operator's example manifests or its CRD, by their paths in that folder; nothing without a corpus. */
export const readMpiCorpus = (folder: 'crd' | 'examples') => readTree(`mpi-v2beta1/${folder}`);

/** Kubeflow Trainer's CRDs, runtimes or examples, by their paths in that folder; nothing without a corpus. */
export const readTrainerCorpus = (folder: 'crds' | 'runtimes' | 'examples') => readTree(`trainjob/${folder}`);

function readTree(folder: string): [path: string, text: string][] {
  if (!hasCorpus) return [];
  const root = `${corpus}${folder}`;
  return readdirSync(root, { recursive: true, encoding: 'utf8' })
    .filter((path) => path.endsWith('.yaml'))
    .map((path) => [path, readFileSync(`${root}/${path}`, 'utf8')]);
}
