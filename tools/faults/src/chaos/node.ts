import { sleep, timestamp } from '@muster/controller-runtime';
import { Leases } from '@muster/kube-client';
import { attempt, NODE, Nodes, type Stage } from '../stage/stage.ts';

const HEARTBEAT_MS = 5000;

/** Registers the Node and keeps it alive, or the controller manager would evict its pods. */
export async function registerNode({ client, clock }: Stage): Promise<void> {
  const lease = { namespace: 'kube-node-lease', name: NODE };
  const conditions = [{ type: 'Ready', status: 'True', lastHeartbeatTime: timestamp(clock.now()) }];
  await client.create(Nodes, { metadata: { name: NODE }, status: { conditions } });
  await client.create(Leases, { metadata: lease, spec: { holderIdentity: NODE } });
  void (async () => {
    for (;;) {
      const body = { spec: { renewTime: new Date(clock.now()).toISOString().replace('Z', '000Z') } };
      await attempt(client.patch(Leases, lease, { type: 'merge', body }));
      await sleep(clock, HEARTBEAT_MS);
    }
  })();
}
