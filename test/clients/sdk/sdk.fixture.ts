import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { cacheDirectory, type Cluster, installEnvironment, installOnce, run } from '@muster/local-cluster';

const VERSIONS = { 'kubeflow-training': '1.9.4', kubernetes: '35.0.0' };
const SCENARIOS = fileURLToPath(new URL('scenarios.py', import.meta.url));

/** Resolves to a Python that has the SDK. */
export async function installSdk(): Promise<string> {
  const prefix = await installEnvironment({ name: 'pip', packages: ['python=3.12', 'pip'] }, {});
  const pins = Object.entries(VERSIONS).map((pin) => pin.join('=='));
  const directory = join(cacheDirectory(), 'venvs', Object.entries(VERSIONS).flat().join('-'));
  const python = join(directory, 'bin/python');
  const fill = async () => {
    const base = join(prefix, 'bin/python');
    await run([base, '-m', 'venv', '--without-pip', directory]);
    await run([base, '-m', 'pip', '--python', python, 'install', '--quiet', '--only-binary=:all:', ...pins]);
  };
  await installOnce(directory, `${pins.join(', ')} from PyPI`, fill, {});
  return python;
}

/** Calls a function of `scenarios.py`, and resolves to what it returns. */
export async function scenario(
  python: string,
  { kubeconfig, directory }: Cluster,
  name: string,
  args: object = {},
): Promise<Record<string, unknown>> {
  // The SDK reads a kubeconfig as soon as it is imported, so it is shown no other.
  const env = { KUBECONFIG: kubeconfig, HOME: directory };
  return JSON.parse(await run([python, '-I', '-B', SCENARIOS, name, JSON.stringify(args)], { env }));
}
