// A program that closes clients while their requests connect, wait or read, and should then exit by itself.
import process from 'node:process';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect, Pods } from '@muster/kube-client';

let responses = 0;
for (let round = 0; round < 300; round += 1) {
  const client = connect({ kubeconfig: process.argv[2] });
  const firstResponse = Promise.withResolvers<undefined>();
  const poll = async () => {
    for (; ; responses += 1) {
      await client.get(Pods, { namespace: 'default', name: 'absent' });
      firstResponse.resolve(undefined);
    }
  };
  const watch = () => Array.fromAsync(client.watch(Pods, { resourceVersion: '0' }));
  const ended = Promise.allSettled([watch(), watch(), poll(), poll()]);
  // On a busy machine no delay below is enough for a response, so some rounds wait for one. These close the client
  // while a request is on a reused connection.
  if (round % 10 === 0) await Promise.race([firstResponse.promise, ended]);
  await sleep(round % 40);
  client.close();
  await ended;
}
console.log(responses);
