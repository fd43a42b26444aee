import { fileURLToPath } from 'node:url';
import { type Cluster, installFromPyPI, run } from '@muster/local-cluster';

const VERSIONS = { 'kubeflow-training': '1.9.4', kubernetes: '35.0.0' };
const SCENARIOS = fileURLToPath(new URL('scenarios.py', import.meta.url));

/** Resolves to a Python that has the SDK. */
export async function installSdk(): Promise<string> {
  return (await installFromPyPI(VERSIONS, {})).python;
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
