import { allKinds, crdsYaml, type ResourceDefinition } from '@muster/crd-schema';
import type { Command } from 'commander';
import type { Output } from '../output.ts';

const KINDS = allKinds.map(({ kind }) => kind).join(', ');

const EXAMPLES = `
Examples:
  kubectl muster crds | kubectl apply -f -   Install or upgrade all of them
  kubectl muster crds pytorchjob tfjob       Print only these two`;

export function addCrdsCommand(program: Command, output: Output): void {
  program
    .command('crds')
    .description('print the CustomResourceDefinitions as YAML; needs no cluster')
    .argument('[kinds...]', `only these, of: ${KINDS}`)
    .addHelpText('after', EXAMPLES)
    .action((names: string[], _options: unknown, command: Command) => {
      const chosen = names.map(
        (name) => findKind(name) ?? command.error(`error: unknown kind '${name}' (the kinds are ${KINDS})`),
      );
      output.out(crdsYaml(chosen.length > 0 ? [...new Set(chosen)] : allKinds));
    });
}

/** Takes the spellings that kubectl takes: `TFJob`, `tfjobs`, `tfjobs.kubeflow.org`. */
function findKind(name: string): ResourceDefinition | undefined {
  return allKinds.find(({ apiVersion, singular, plural, shortNames = [] }) =>
    [singular, plural, ...shortNames]
      .flatMap((spelling) => [spelling, `${spelling}.${apiVersion.split('/')[0]}`])
      .includes(name.toLowerCase()),
  );
}
