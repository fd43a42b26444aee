// A program for Node or Deno. It uses each kubeconfig in its arguments, prints the outcomes, and should then exit.
import process from 'node:process';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { ConfigMaps, connect } from '@muster/kube-client';

const ref = { namespace: 'default', name: 'echo' };

async function outcomeOf(kubeconfig: string) {
  // These name a server that never responds, so a short deadline cannot fail by chance.
  const client = connect({ kubeconfig, timeoutMs: kubeconfig.includes('silent') ? 200 : undefined });
  try {
    await client.get(ConfigMaps, ref);
    const timeoutMs = kubeconfig.includes('stalls') ? 200 : undefined;
    const metadata = { namespace: 'default', generateName: 'echo-' };
    const { data } = await client.create(ConfigMaps, { metadata }, { timeoutMs });
    let logBytes = 0;
    for await (const chunk of client.logs(ref)) {
      logBytes += chunk.length;
      // Reading slowly makes the runtime pause the socket, and the server then closes it with data still unread.
      await nextTurn();
    }
    return { data, logBytes };
  } catch ({ name, code, sent, message }) {
    return { error: { name, code, sent, message } };
  } finally {
    client.close();
  }
}

const outcomes = [];
for (const kubeconfig of process.argv.slice(2)) outcomes.push(await outcomeOf(kubeconfig));
console.log(JSON.stringify(outcomes));
