import { allKinds, crdsYaml, MPIJob, MPIJobV2beta1, type ResourceDefinition } from '@muster/crd-schema';
import { type Command, Option } from 'commander';
import { findVersions, KIND_NAMES, kindNamed } from '../cluster/kinds.ts';
import { isMpiJob } from '../cluster/unserved.ts';
import type { Context } from '../context.ts';
import { CommandError } from '../exit.ts';
import { examples } from '../options.ts';

const EXAMPLES = examples(
  ['crds | kubectl apply -f -', 'Install or upgrade all of them'],
  ['crds --mpi-job-version v2beta1', 'Print all, with MPIJob v2beta1 in place of v1'],
  ['crds pytorchjob mpijob.v2beta1', 'Print only these two'],
);

const MPI_JOBS = { v1: MPIJob, v2beta1: MPIJobV2beta1 };

export function addCrdsCommand(program: Command, { output }: Context): void {
  program
    .command('crds')
    .description('print the CustomResourceDefinitions as YAML; needs no cluster')
    .argument('[kinds...]', `only these, of: ${KIND_NAMES}`)
    .addOption(
      new Option('--mpi-job-version <version>', 'the version of MPIJob; a cluster has only one')
        .choices(Object.keys(MPI_JOBS))
        .default('v1'),
    )
    .addHelpText('after', EXAMPLES)
    .action((names: string[], { mpiJobVersion }: { mpiJobVersion: keyof typeof MPI_JOBS }) => {
      const chosen = (name: string): ResourceDefinition =>
        findVersions(name).length > 1 ? MPI_JOBS[mpiJobVersion] : kindNamed(name);
      const kinds = [...new Set((names.length > 0 ? names : allKinds.map(({ kind }) => kind)).map(chosen))];
      if (kinds.filter(isMpiJob).length > 1)
        throw new CommandError(
          'both versions of MPIJob have the CRD name mpijobs.kubeflow.org, so name only one',
        );
      output.text(crdsYaml(kinds));
      if (kinds.includes(MPIJobV2beta1))
        output.note(
          'A cluster that has MPIJob v1 refuses this CRD until its own is deleted, which deletes every MPIJob. See docs/mpi.md.',
        );
    });
}
