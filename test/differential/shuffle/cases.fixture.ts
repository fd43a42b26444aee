import { existsSync, readdirSync, readFileSync } from 'node:fs';
import type { RoleSpec, ShuffleServiceSpec } from '@muster/crd-schema';
import { parse } from 'yaml';

type Given<T> = Partial<T> & Pick<RoleSpec, 'image' | 'xmxSize' | 'configDir'>;

/** As a user writes it, without the defaults. */
export interface Spec extends Omit<ShuffleServiceSpec, 'coordinator' | 'shuffleServer'> {
  readonly coordinator: Given<ShuffleServiceSpec['coordinator']>;
  readonly shuffleServer: Given<ShuffleServiceSpec['shuffleServer']>;
}

export interface Case {
  /** Its namespace. */
  readonly id: string;
  readonly name: string;
  readonly spec: Spec;
  /** What the spec is later replaced with. */
  readonly edit?: Spec;
  /** The data of the user's ConfigMap. */
  readonly files: Readonly<Record<string, string>>;
}

// Uniffle's own examples and CRD lie beside the checkout, and a plain clone does not have them.
const CORPUS = new URL('../../../../shared/corpus/', import.meta.url);
const read = (path: string) => readFileSync(new URL(path, CORPUS), 'utf8');

export const hasCorpus = existsSync(CORPUS);
export const upstreamCrd = () => read('crds/uniffle.apache.org_remoteshuffleservices.yaml');

const PLACEHOLDERS: Readonly<Record<string, string>> = {
  'rss-configuration-name': 'rss-configuration',
  'rss-coordinator-image': 'coordinator:1',
  'rss-shuffle-server-image': 'server:1',
  'storage-size': '10Gi',
};

export function corpusCases(): Case[] {
  if (!hasCorpus) return [];
  const files = parse(read('shuffle/configuration.yaml')).data;
  const names = readdirSync(new URL('shuffle', CORPUS)).filter((file) => file.startsWith('rss-'));
  return names.map((file, index) => {
    const text = read(`shuffle/${file}`).replace(/\$\{(.*?)\}/g, (whole, key) => PLACEHOLDERS[key] ?? whole);
    const { metadata, spec } = parse(text);
    // The examples ask for the same node ports, and here they share a cluster.
    for (const field of ['rpcNodePort', 'httpNodePort'])
      spec.coordinator[field] = spec.coordinator[field].map((port: number) => port + 100 * index);
    return { id: file.replace('.yaml', ''), name: metadata.name, spec, files };
  });
}
