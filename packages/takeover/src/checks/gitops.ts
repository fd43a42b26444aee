import { controllerOf } from '@muster/labels';
import { type Deployment, nameOf } from '../installation/deployment.ts';
import { type Finding, warning } from '../report.ts';

/** Each leaves its name in a label, an annotation or a field manager. */
const TOOLS: readonly (readonly [name: string, mark: RegExp])[] = [
  ['Argo CD', /^argocd[.-]/],
  ['Flux', /\.toolkit\.fluxcd\.io\/|^(kustomize|helm)-controller$/],
  ['Config Sync', /^config(sync|management)\.gke\.io\b/],
  ['Fleet', /^objectset\.rio\.cattle\.io\//],
];

/** A warning if something keeps this Deployment as it was declared, and so would undo the scaling. */
export function keeperOf(deployment: Deployment): Finding[] {
  const { labels, annotations, managedFields = [] } = deployment.metadata;
  const marks = [
    ...Object.keys({ ...labels, ...annotations }),
    ...managedFields.map(({ manager = '' }) => manager),
  ];
  const owner = controllerOf(deployment);
  const keeper =
    TOOLS.find(([, mark]) => marks.some((each) => mark.test(each)))?.[0] ??
    (owner && `${owner.kind} ${owner.name}`);
  if (!keeper) return [];
  const message = `${keeper} manages it and would undo the scaling; suspend that first, and declare the new count before resuming it`;
  return [warning(nameOf(deployment), message)];
}
