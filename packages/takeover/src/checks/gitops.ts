import { controllerOf } from '@muster/labels';
import { type Deployment, nameOf } from '../installation/deployment.ts';
import { type Finding, warning } from '../report.ts';

/** GitOps tools, each with a pattern for the label keys, annotation keys and field managers that it leaves behind. */
const TOOLS: readonly (readonly [name: string, pattern: RegExp])[] = [
  ['Argo CD', /^argocd[.-]/],
  ['Flux', /\.toolkit\.fluxcd\.io\/|^(kustomize|helm)-controller$/],
  ['Config Sync', /^config(sync|management)\.gke\.io\b/],
  ['Fleet', /^objectset\.rio\.cattle\.io\//],
];

/** A warning if something keeps this Deployment as it was declared, and so would undo the scaling. */
export function checkGitOps(deployment: Deployment): Finding[] {
  const owner = gitOpsOwner(deployment);
  if (!owner) return [];
  const message = `${owner} manages it and would undo the scaling; suspend that first, and declare the new count before resuming it`;
  return [warning(nameOf(deployment), message)];
}

/** The GitOps tool that manages the Deployment, or else the object that controls it. */
function gitOpsOwner(deployment: Deployment): string | undefined {
  const { labels, annotations, managedFields = [] } = deployment.metadata;
  const names = [
    ...Object.keys({ ...labels, ...annotations }),
    ...managedFields.map(({ manager = '' }) => manager),
  ];
  const tool = TOOLS.find(([, pattern]) => names.some((name) => pattern.test(name)))?.[0];
  const controller = controllerOf(deployment);
  return tool ?? (controller && `${controller.kind} ${controller.name}`);
}
