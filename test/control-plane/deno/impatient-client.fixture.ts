// A program that gives up on its requests at every stage of their lives, and should then simply end.
import process from 'node:process';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect, Pods } from '@muster/kube-client';

let answers = 0;
for (let turn = 0; turn < 300; turn += 1) {
  const client = connect({ kubeconfig: process.argv[2] });
  const ask = async () => {
    for (; ; answers += 1) await client.get(Pods, { namespace: 'default', name: 'absent' });
  };
  const watch = () => Array.fromAsync(client.watch(Pods, { resourceVersion: '0' }));
  const ended = Promise.allSettled([watch(), watch(), ask(), ask()]);
  await sleep(turn % 40);
  client.close();
  await ended;
}
console.log(answers);
