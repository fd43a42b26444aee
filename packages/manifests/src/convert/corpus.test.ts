import { existsSync, readdirSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, test } from '@jest/globals';
import { readManifestFile } from '../read/files.ts';
import { convertOne, errorsOf, expectSameVariables, originalPods } from './convert.fixture.ts';
import { convertsToTrainJob } from './convert.ts';

// Kubeflow's own examples lie beside the checkout, and a plain clone does not have them.
const FOLDERS = ['docs/examples/', '../shared/corpus/training/', '../shared/corpus/more/']
  .map((folder) => fileURLToPath(new URL(`../../../../${folder}`, import.meta.url)))
  .filter((folder) => existsSync(folder));

const jobs = FOLDERS.flatMap((folder) =>
  readdirSync(folder)
    .filter((name) => /^(pytorch|jax|xgboost).*\.yaml$/.test(name))
    .flatMap((name) => readManifestFile(folder + name).map((manifest) => ({ name, manifest }))),
).filter(({ manifest }) => convertsToTrainJob(manifest) && errorsOf(manifest).length === 0);

test.each(jobs)(
  '$name becomes a valid TrainJob with the same pods and variables',
  ({ manifest: written }) => {
    convertOne(written);
    // The operators apply the `muster/` annotations to each pod that they make, and not to the template that is compared here.
    const metadata = { ...written.object.metadata, annotations: {} };
    const manifest = { ...written, object: { ...written.object, metadata } };
    const { nodes, warnings, notes } = convertOne(manifest);
    const pods = originalPods(manifest);
    const said = [...Object.values(warnings), ...notes].join('\n');
    expect(nodes.podsPerJob).toBe(pods.length);
    expectSameVariables(manifest, nodes.template, [
      // The torch policy fixes it, and only torchrun reads it.
      'PET_MASTER_PORT',
      ...(/torchrun(, it)? starts one process/.test(said) ? ['PET_NPROC_PER_NODE'] : []),
      ...(JSON.stringify(manifest.object).includes('elasticPolicy') ? ['PET_NNODES'] : []),
    ]);

    const { containers, initContainers, ...pod } = pods.at(-1).spec;
    const { name, env, ports, ...container } = containers[0];
    expect(nodes.template.spec?.containers).toMatchObject([{ ...container, name: 'node' }]);
    expect(nodes.template.spec).toMatchObject(pod);
  },
);
