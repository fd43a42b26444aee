import {
  type CachedObject,
  type Controller,
  defineController,
  relatedSource,
  trimMetadata,
  warning,
} from '@muster/controller-runtime';
import { formatFieldErrors, readJobDefaults } from '@muster/crd-schema';
import { Namespaces } from '@muster/kube-client';
import type { Namespace } from '@muster/kubernetes-api/core/v1';
import { isTerminating } from '@muster/labels';

const PROBLEMS_SHOWN = 5;

export interface CachedNamespace extends CachedObject {
  /** Its valid defaults for jobs. */
  readonly defaults: Readonly<Record<string, string>>;
  /** What is wrong with the others. */
  readonly problems: readonly string[];
}

/** On demand, so that jobs still run under an operator that may not read Namespaces. */
export const namespaces = relatedSource<CachedNamespace, Namespace>({
  resource: Namespaces,
  onDemand: true,
  trim({ metadata }) {
    const { values, problems } = readJobDefaults(metadata.annotations);
    return {
      metadata: trimMetadata(metadata),
      defaults: values,
      problems: problems.slice(0, PROBLEMS_SHOWN).map((problem) => formatFieldErrors([problem])),
    };
  },
});

/** Reports each bad default on its Namespace. */
export function namespaceDefaultsController(): Controller<CachedNamespace> {
  return defineController({
    name: 'namespace-defaults-controller',
    auxiliary: true,
    owners: namespaces,
    watches: [],
    plan(namespace) {
      // A namespace that is being deleted accepts no new event.
      if (isTerminating(namespace)) return {};
      return {
        events: namespace.problems.map((problem) =>
          warning('InvalidJobDefault', `A default for training jobs is ignored: ${problem}`),
        ),
      };
    },
  });
}
