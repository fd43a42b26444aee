import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  allKinds,
  crdFor,
  MPIJobV2beta1,
  RemoteShuffleService,
  type ResourceDefinition,
  trainerKinds,
  TrainJob,
} from '@muster/crd-schema';
import { stringify } from 'yaml';
import { dashboard } from './dashboard.ts';
import { CHART, templateChart } from './helm.ts';
import { jobDefaultForms } from './job-defaults.ts';
import { chartRbac } from './rbac.ts';
import { valuesPage } from './values-page.ts';
import { valuesSchema } from './values.ts';

const HEADER = '# Written by `npm run generate -w tools/chart`. Do not edit.\n';

/** YAML that has each item of a list on one line. */
function compactYaml(value: unknown, indent = ''): string {
  if (Array.isArray(value))
    return value.length > 0 ? value.map((item) => `\n${indent}- ${JSON.stringify(item)}`).join('') : ' []';
  return Object.entries(value as object)
    .map(([key, inner]) => `\n${indent}${key}:${compactYaml(inner, `${indent}  `) || ' {}'}`)
    .join('');
}

function kinds(definitions: readonly ResourceDefinition[]) {
  return definitions.map(({ kind, apiVersion, plural }) => {
    const [group, version] = apiVersion.split('/');
    return { kind, group, version, plural };
  });
}

const crdsFile = (definitions: readonly ResourceDefinition[]) =>
  HEADER + definitions.map((kind) => `---\n${JSON.stringify(crdFor(kind))}\n`).join('');

const HEALTH_SCRIPTS: Readonly<Record<string, string>> = {
  [RemoteShuffleService.kind]: 'shuffle-service',
  [TrainJob.kind]: 'trainjob',
};

/** A patch for Argo CD's ConfigMap that adds a health check for each kind. A check applies to all its versions. */
function healthChecks(): string {
  const entries = kinds([...allKinds, TrainJob]).map(({ group, kind }) => {
    const file = HEALTH_SCRIPTS[kind] ?? 'training-job';
    const script = readFileSync(join(CHART, `argocd/${file}.lua`), 'utf8');
    return [`resource.customizations.health.${group}_${kind}`, script];
  });
  return stringify({ data: Object.fromEntries(entries) }, { blockQuote: 'literal' });
}

/**
 * The content of each generated file, by its path in the chart. The plain manifests come last, because Helm renders
 * them from the files before them.
 */
export const GENERATED: Readonly<Record<string, () => string | Promise<string>>> = {
  'files/crds.generated.yaml': () => crdsFile(allKinds),
  'files/mpijob-v2beta1.generated.yaml': () => crdsFile([MPIJobV2beta1]),
  'files/trainer-crds.generated.yaml': () => crdsFile(trainerKinds),
  'files/kinds.generated.yaml': () => `${HEADER}${compactYaml(kinds([...allKinds, ...trainerKinds]))}\n`,
  'files/rbac.generated.yaml': () => `${HEADER}${compactYaml(chartRbac())}\n`,
  'files/job-defaults.generated.json': () => `${JSON.stringify(jobDefaultForms())}\n`,
  'files/dashboard.generated.json': () => `${JSON.stringify(dashboard())}\n`,
  'argocd/health.generated.yaml': () => HEADER + healthChecks(),
  'values.schema.json': () => `${JSON.stringify(valuesSchema())}\n`,
  'values.generated.md': valuesPage,
  // The CRDs are left out, so that `kubectl delete` of these manifests does not delete every job too.
  'plain/muster.generated.yaml': async () =>
    HEADER + (await templateChart({ values: { crds: { install: false } } })).replace(/^(# .*)?\n/gm, ''),
};
