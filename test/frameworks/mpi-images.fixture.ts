import type { StandIn } from '@muster/local-cluster';

export interface Mpi {
  readonly title: string;
  readonly implementation: 'OpenMPI' | 'Intel' | 'MPICH';
  /** How the library's own version text begins, which shows that the image holds what its title says. */
  readonly version: string;
  readonly image: string;
  /** Unset if the local cluster has a stand-in for `image`. */
  readonly standIn?: StandIn;
}

function imageWith(name: string, spec: string): Pick<Mpi, 'image' | 'standIn'> {
  const image = `localhost/${name}`;
  const environment = { name, packages: [spec, 'python=3.12'] };
  return { image, standIn: { name: image, layers: ['system'], environment, hasSsh: true } };
}

export const OPEN_MPI_4: Mpi = {
  title: 'Open MPI 4',
  implementation: 'OpenMPI',
  version: 'Open MPI v4',
  image: 'horovod/horovod:0.28.1',
};
export const OPEN_MPI_5: Mpi = {
  title: 'Open MPI 5',
  implementation: 'OpenMPI',
  version: 'Open MPI v5',
  ...imageWith('openmpi5', 'openmpi=5.0.11'),
};
export const MPICH: Mpi = {
  title: 'MPICH',
  implementation: 'MPICH',
  version: 'MPICH Version',
  ...imageWith('mpich', 'mpich=5.0.2'),
};
export const INTEL_MPI: Mpi = {
  title: 'Intel MPI',
  implementation: 'Intel',
  version: 'Intel(R) MPI Library 2021',
  ...imageWith('impi', 'impi_rt=2021.17.0'),
};

export const MPIS = [OPEN_MPI_4, OPEN_MPI_5, MPICH, INTEL_MPI];
