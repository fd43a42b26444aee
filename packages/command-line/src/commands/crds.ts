import { allKinds, crdsYaml } from '@muster/crd-schema';
import type { Command } from 'commander';
import { KIND_NAMES, kindNamed } from '../cluster/kinds.ts';
import type { Context } from '../context.ts';
import { examples } from '../options.ts';

const EXAMPLES = examples(
  ['crds | kubectl apply -f -', 'Install or upgrade all of them'],
  ['crds pytorchjob tfjob', 'Print only these two'],
);

export function addCrdsCommand(program: Command, { output }: Context): void {
  program
    .command('crds')
    .description('print the CustomResourceDefinitions as YAML; needs no cluster')
    .argument('[kinds...]', `only these, of: ${KIND_NAMES}`)
    .addHelpText('after', EXAMPLES)
    .action((names: string[]) => {
      output.text(crdsYaml(names.length > 0 ? [...new Set(names.map(kindNamed))] : allKinds));
    });
}
