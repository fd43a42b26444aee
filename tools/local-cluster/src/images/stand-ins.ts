import type { StartOptions } from '../cluster.ts';
import { type CondaEnvironment, installEnvironment } from '../install/conda.ts';
import type { LayerName } from './layers.ts';
import { repositoryOf } from './reference.ts';
import { OPENSSH } from './ssh.ts';

export const PAUSE_IMAGE = 'localhost/pause:1';

/** An image made on this machine and served under a public image's name, whatever the tag. */
export interface StandIn {
  readonly name: string;
  /** What goes on top of busybox. */
  readonly layers?: readonly LayerName[];
  /** A conda environment, put first on the PATH. It is mounted into the container, and is not a layer. */
  readonly environment?: CondaEnvironment;
  /** Whether it has OpenSSH's client and server, which an MPIJob v2beta1 needs. */
  readonly hasSsh?: boolean;
  /** The port to which its `ssh` connects, and on which a server with mpiuser's `.sshd_config` listens. 22 by default. */
  readonly sshPort?: number;
  readonly entrypoint?: readonly string[];
  readonly cmd?: readonly string[];
}

/** These need no download, so every node has them. The last two are the operator's defaults. */
export const BUILT_IN: readonly StandIn[] = [
  { name: PAUSE_IMAGE, cmd: ['/bin/sleep', '2147483647'] },
  // Unlike the official one, conda-forge's kubectl needs the loader, also when an MPI launcher runs it.
  { name: 'busybox', layers: ['system'] },
  { name: 'alpine', layers: ['system', 'nslookup'] },
  {
    name: 'ghcr.io/kubeflow/training-v1/kubectl-delivery',
    layers: ['system', 'kubectl'],
    entrypoint: ['/bin/sh', '-c'],
    cmd: ['cp /bin/kubectl /opt/kube/kubectl'],
  },
];

const withPython = (name: string, environment: string, packages: readonly string[]): StandIn => ({
  name,
  layers: ['system'],
  environment: { name: environment, packages: [...packages, 'python=3.12', 'numpy=2.5.4'] },
});

const PYTHON = withPython('python', 'python', ['jax=0.10.2', 'jaxlib=0.10.2=cpu*', 'py-xgboost=3.4.2=cpu*']);
const OPEN_MPI = { ...withPython('horovod/horovod', 'openmpi', ['openmpi=4.1.6']), hasSsh: true };

const ON_DEMAND: readonly StandIn[] = [
  withPython('pytorch/pytorch', 'pytorch', ['pytorch-cpu=2.13.0']),
  withPython('tensorflow/tensorflow', 'tensorflow', ['tensorflow-cpu=2.19.1']),
  PYTHON,
  OPEN_MPI,
  withPython('ghcr.io/dask/dask', 'dask', ['distributed=2026.8.0']),
  // The images of the chart's training runtimes.
  { ...PYTHON, name: 'nvcr.io/nvidia/jax' },
  { ...PYTHON, name: 'ghcr.io/kubeflow/trainer/xgboost-runtime' },
  { ...OPEN_MPI, name: 'ghcr.io/kubeflow/trainer/deepspeed-runtime', sshPort: 2222 },
];

export function standInFor(image: string): StandIn | undefined {
  // A digest names exact content, for which nothing can stand in.
  if (image.includes('@')) return undefined;
  return [...BUILT_IN, ...ON_DEMAND].find(({ name }) => repositoryOf(name) === repositoryOf(image));
}

export function describeStandIn(standIn: StandIn): string {
  const packages = environmentsOf(standIn).flatMap((environment) => environment.packages);
  if (packages.length > 0) return `conda-forge's ${packages.join(', ')}`;
  return standIn.layers?.includes('kubectl') ? 'busybox and kubectl' : 'busybox';
}

function environmentsOf({ environment, hasSsh }: StandIn): CondaEnvironment[] {
  return [...(environment ? [environment] : []), ...(hasSsh ? [OPENSSH] : [])];
}

/** Installs what the stand-ins for these images need, and resolves to those stand-ins. */
export async function installStandIns(
  images: readonly (string | StandIn)[],
  options: StartOptions,
): Promise<StandIn[]> {
  const standIns = [
    ...new Set(images.flatMap((image) => (typeof image === 'string' ? (standInFor(image) ?? []) : image))),
  ];
  for (const environment of standIns.flatMap(environmentsOf)) await installEnvironment(environment, options);
  return standIns;
}
