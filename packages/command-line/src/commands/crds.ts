import {
  allKinds,
  crdsYaml,
  MPIJob,
  MPIJobV2beta1,
  type ResourceDefinition,
  trainerKinds,
} from '@muster/crd-schema';
import { type Command, Option } from 'commander';
import { findVersions, kindNamed } from '../cluster/kinds.ts';
import { isMpiJob, isTrainerKind } from '../cluster/unserved.ts';
import type { Context } from '../context.ts';
import { CommandError } from '../exit.ts';
import { examples } from '../options.ts';

const EXAMPLES = examples(
  ['crds | kubectl apply -f -', 'Install or upgrade them all'],
  ['crds --no-trainjob', 'Leave out those that Kubeflow Trainer has installed'],
  ['crds --mpi-job-version v2beta1', 'Print MPIJob v2beta1 in place of v1'],
  ['crds pytorchjob mpijob.v2beta1', 'Print only these two'],
);

const MPI_JOBS = { v1: MPIJob, v2beta1: MPIJobV2beta1 };

interface CrdsFlags {
  readonly mpiJobVersion: keyof typeof MPI_JOBS;
  readonly trainjob: boolean;
}

const namesOf = (kinds: readonly ResourceDefinition[]): string[] => kinds.map(({ kind }) => kind);

export function addCrdsCommand(program: Command, { output }: Context): void {
  program
    .command('crds')
    .description('print the CustomResourceDefinitions as YAML; needs no cluster')
    .argument('[kinds...]', `only these, of: ${namesOf([...allKinds, ...trainerKinds]).join(', ')}`)
    .addOption(
      new Option('--mpi-job-version <version>', 'the version of MPIJob; a cluster has only one')
        .choices(Object.keys(MPI_JOBS))
        .default('v1'),
    )
    .option('--no-trainjob', 'leave out TrainJob, TrainingRuntime and ClusterTrainingRuntime')
    .addHelpText('after', EXAMPLES)
    .action((names: string[], { mpiJobVersion, trainjob }: CrdsFlags) => {
      const chosen = (name: string): ResourceDefinition =>
        findVersions(name).length > 1
          ? MPI_JOBS[mpiJobVersion]
          : (findVersions(name, trainerKinds)[0] ?? kindNamed(name));
      const wanted = names.length > 0 ? names : namesOf([...allKinds, ...(trainjob ? trainerKinds : [])]);
      const kinds = [...new Set(wanted.map(chosen))];
      if (kinds.filter(isMpiJob).length > 1)
        throw new CommandError(
          'both versions of MPIJob have the CRD name mpijobs.kubeflow.org, so name only one',
        );
      output.text(crdsYaml(kinds));
      if (kinds.includes(MPIJobV2beta1))
        output.note(
          'A cluster that has MPIJob v1 refuses this CRD until its own is deleted, which deletes every MPIJob. See docs/mpi.md.',
        );
      if (kinds.some(isTrainerKind))
        output.note(
          "Kubeflow Trainer's CRDs have the same names, and Muster works with them. Do not replace them while Trainer runs: --no-trainjob leaves them out.",
        );
    });
}
