import type { JobSpec, TrainingKind } from '@muster/crd-schema';
import { withBothSpellings } from './deprecated-members.ts';
import type { Framework } from './framework.ts';

/** Takes the spec's type and the replica types from `kind`, so that a misspelt replica type does not compile. */
export function defineFramework<Spec extends JobSpec, Type extends string>(
  kind: TrainingKind<Spec, Type>,
  description: Omit<Framework<NoInfer<Spec>, NoInfer<Type>>, 'kind'>,
): Framework<Spec, Type> {
  return withBothSpellings({ kind, ...description });
}
