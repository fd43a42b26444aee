// Lists the pods of a namespace, then prints their changes until the API server ends the watch.
//   npx tsx --conditions=muster-source examples/follow-pods.ts KUBECONFIG [NAMESPACE]
import { connect, Pods } from '../src/index.ts';

const [kubeconfig, chosen] = process.argv.slice(2);
const client = connect({ kubeconfig, env: process.env });
const namespace = chosen ?? client.namespace ?? 'default';

let resourceVersion = '';
for await (const page of client.pages(Pods, { namespace })) {
  for (const pod of page.items) console.log('LISTED', pod.metadata.name, pod.status?.phase);
  resourceVersion = page.resourceVersion;
}
for await (const event of client.watch(Pods, { namespace, resourceVersion })) {
  if (event.type !== 'BOOKMARK')
    console.log(event.type, event.object.metadata.name, event.object.status?.phase);
}
client.close();
