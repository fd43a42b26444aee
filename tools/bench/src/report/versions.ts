import { appCommand, findProgram, run } from '@muster/local-cluster';

/** Kubernetes' version comes from a server that was measured. */
export async function versionsWith(kubernetes: string): Promise<Record<string, string>> {
  const numberIn = (text: string) => /\d+\.\d+\.\d+\S*/.exec(text)?.[0] ?? 'unknown';
  return {
    Muster: numberIn(await run([...appCommand('training-operator'), '--version'])),
    Node: process.versions.node,
    'kube-apiserver': numberIn(kubernetes),
    etcd: numberIn(await run([await findProgram('etcd'), '--version'])),
  };
}
