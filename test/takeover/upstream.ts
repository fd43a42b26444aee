import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { NodeCluster } from '@muster/local-cluster';
import { EVERY_KIND } from './workloads.ts';

/** The Go operator of one group of kinds, as its own manifests install it. */
export interface Upstream {
  readonly group: 'training' | 'shuffle' | 'mpi';
  readonly namespace: string;
  readonly deployments: readonly string[];
  install(node: NodeCluster): Promise<void>;
}

const VARIABLES = {
  training: ['TRAINING_OPERATOR_BINARY', 'TRAINING_OPERATOR_SOURCE'],
  shuffle: ['UNIFFLE_CONTROLLER_BINARY', 'UNIFFLE_WEBHOOK_BINARY', 'UNIFFLE_SOURCE'],
  mpi: ['MPI_OPERATOR_BINARY', 'MPI_OPERATOR_SOURCE'],
} as const;

/** That of scheduler-plugins, without a schema. */
const POD_GROUP_CRD = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: {
    name: 'podgroups.scheduling.x-k8s.io',
    annotations: { 'api-approved.kubernetes.io': 'unapproved' },
  },
  spec: {
    group: 'scheduling.x-k8s.io',
    scope: 'Namespaced',
    names: { kind: 'PodGroup', plural: 'podgroups' },
    versions: [
      {
        name: 'v1alpha1',
        served: true,
        storage: true,
        schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
      },
    ],
  },
};

export const HOW_TO_ENABLE = `set ${VARIABLES.training.join(', ')}, or ${VARIABLES.shuffle.join(', ')}, or all five`;

/** The values of these environment variables, which must all be set or all be unset. */
function pathsIn(names: readonly string[]): string[] {
  const missing = names.filter((name) => !process.env[name]);
  if (missing.length > 0 && missing.length < names.length)
    throw new Error(`Also set ${missing.join(' and ')}; docs/takeover.md says what each names`);
  return names.flatMap((name) => process.env[name] || []);
}

/** Of training-operator and Uniffle's operator, those whose paths the environment gives. */
export function findUpstreams(): Upstream[] {
  const [operator, kubeflow] = pathsIn(VARIABLES.training);
  const [controller, webhook, uniffle] = pathsIn(VARIABLES.shuffle);
  return [
    ...(operator && kubeflow ? [trainingOperator(operator, kubeflow)] : []),
    ...(controller && webhook && uniffle ? [uniffleOperator({ controller, webhook }, uniffle)] : []),
  ];
}

/** mpi-operator, as one of the two overlays in its source installs it. */
export function findMpiOperator(
  overlay: 'standalone' | 'kubeflow',
  flags: readonly string[] = [],
): Upstream | undefined {
  const [binary, source] = pathsIn(VARIABLES.mpi);
  if (!binary || !source) return undefined;
  return {
    group: 'mpi',
    namespace: overlay === 'kubeflow' ? 'kubeflow' : 'mpi-operator',
    deployments: ['mpi-operator'],
    async install(node) {
      const manifests = await node.kubectl(['kustomize', join(source, 'manifests/overlays', overlay)]);
      const image = /image: (\S+\/mpi-operator\S*)/.exec(manifests)?.[1];
      if (!image) throw new Error(`The manifests in ${source} name no image of mpi-operator`);
      await provide(node, image, '/opt/mpi-operator', binary);
      if (flags.some((flag) => flag.startsWith('--gang-scheduling')))
        await create(node, JSON.stringify(POD_GROUP_CRD));
      await create(node, withFlags(manifests, '-alsologtostderr', flags));
    },
  };
}

/** training-operator as it is installed beside mpi-operator: without the CRD and the controller of MPIJob v1. */
export function findTrainingOperatorWithoutMpi(): Upstream | undefined {
  const [binary, source] = pathsIn(VARIABLES.training);
  if (!binary || !source) return undefined;
  const flags = EVERY_KIND.filter((kind) => kind !== 'MPIJob').map(
    (kind) => `--enable-scheme=${kind.toLowerCase()}`,
  );
  return trainingOperator(binary, source, (manifests) => {
    const isCrd = (document: string) => /^ {2}name: mpijobs\.kubeflow\.org$/m.test(document);
    const kept = manifests.split(/^---\n/m).filter((document) => !isCrd(document));
    return withFlags(kept.join('---\n'), '/manager', flags);
  });
}

/** Adds flags after the item `word` of a container's command or arguments. */
const withFlags = (manifests: string, word: string, flags: readonly string[]): string =>
  manifests.replace(new RegExp(`^( +- )${word}$`, 'm'), (line, indent: string) =>
    [line, ...flags.map((flag) => indent + flag)].join('\n'),
  );

async function provide(node: NodeCluster, image: string, path: string, binary: string): Promise<void> {
  const script = `#!/bin/sh\nexec '${await node.share(binary)}' "$@"\n`;
  await node.provideCustomImage([image], { files: { [path]: script }, entrypoint: [path] });
}

// The CRDs are too large for `apply`, and publishing their schemas to kubectl is slow.
const create = (node: NodeCluster, input: string) =>
  node.kubectl(['create', '--validate=false', '--filename=-'], { input });

function trainingOperator(binary: string, source: string, edit = (manifests: string) => manifests): Upstream {
  return {
    group: 'training',
    namespace: 'kubeflow',
    deployments: ['training-operator'],
    async install(node) {
      const manifests = await node.kubectl(['kustomize', join(source, 'manifests/overlays/standalone')]);
      const image = /image: (\S+\/training-operator\S*)/.exec(manifests)?.[1];
      if (!image) throw new Error(`The manifests in ${source} name no image of training-operator`);
      await provide(node, image, '/manager', binary);
      await create(node, edit(manifests));
    },
  };
}

function uniffleOperator(binaries: Record<'controller' | 'webhook', string>, source: string): Upstream {
  const read = (file: string) =>
    readFileSync(join(source, 'deploy/kubernetes/operator/config', file), 'utf8');
  return {
    group: 'shuffle',
    namespace: 'kube-system',
    deployments: ['rss-controller', 'rss-webhook'],
    async install(node) {
      await create(node, read('crd/bases/uniffle.apache.org_remoteshuffleservices.yaml'));
      for (const [program, binary] of Object.entries(binaries)) {
        // This image name does not mention Uniffle, so `takeover` must recognise the operator by its manifests.
        const image = `localhost/go-${program}:1`;
        await provide(node, image, `/${program}`, binary);
        await create(node, read(`manager/rss-${program}.yaml`).replace(`\${rss-${program}-image}`, image));
      }
    },
  };
}
