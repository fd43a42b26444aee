import { appCommand, type Command, findProgram, run } from '@muster/local-cluster';
import { DENO } from '../programs.ts';

export async function versions(): Promise<Record<string, string>> {
  const of = async (...command: Command) =>
    /\d+\.\d+\.\d+\S*/.exec(await run([...command, '--version']))?.[0] ?? 'unknown';
  return {
    Muster: await of(...appCommand('training-operator')),
    Node: process.versions.node,
    Deno: await of(DENO),
    'kube-apiserver': await of(await findProgram('kube-apiserver')),
    etcd: await of(await findProgram('etcd')),
  };
}
