import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { RuntimeObject } from '@muster/crd-schema';
import { parse } from 'yaml';
import { CHART, type Manifest } from './helm.ts';

const FOLDER = join(CHART, 'files/runtimes');

/** The runtimes that the chart can install, as their files have them. */
export const RUNTIMES = readdirSync(FOLDER).map(
  (file) => parse(readFileSync(join(FOLDER, file), 'utf8')) as RuntimeObject & Manifest,
);

export const RUNTIME_NAMES = RUNTIMES.map(({ metadata }) => metadata.name);

/** A container `node` has its image under the runtime's framework, and any other under its own name. */
export const RUNTIME_IMAGE_KEYS = [
  ...new Set(RUNTIMES.flatMap(({ metadata }) => metadata.labels?.['trainer.kubeflow.org/framework'] ?? [])),
  'dataset-initializer',
  'model-initializer',
];
