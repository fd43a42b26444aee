import { createHash } from 'node:crypto';
import { groupOf } from '@muster/controller-runtime';
import type { TrainingKind } from '@muster/crd-schema';

const MAX_LABEL_VALUE_LENGTH = 63;

/**
 * The name of a kind's controller, which by default is also the `operator-name` label on its pods and Services.
 *
 * Kubeflow's clients select by `<kind>-controller`, so kinds in its group have that name. Any other kind's name
 * includes its group, so that two kinds of the same name do not select each other's pods.
 */
export function controllerName({ apiVersion, singular }: TrainingKind): string {
  const group = groupOf(apiVersion);
  if (group === 'kubeflow.org') return `${singular}-controller`;
  const name = `${singular}-controller.${group}`;
  if (name.length <= MAX_LABEL_VALUE_LENGTH) return name;
  const hash = createHash('sha256').update(name).digest('hex').slice(0, 10);
  return name.slice(0, MAX_LABEL_VALUE_LENGTH - hash.length) + hash;
}

/** The `operator-name` label on the kind's pods and Services. */
export const operatorName = (kind: TrainingKind): string => kind.operatorName ?? controllerName(kind);
