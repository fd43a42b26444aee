import { type Cluster, eventually, startControlPlane } from '@muster/local-cluster';

/**
 * A control plane with these CRDs and no kube-controller-manager. As OpenShift does, it checks who may set owner
 * references, so every test of an operator's role covers that too.
 */
export async function startWithCrds(crds: string): Promise<Cluster> {
  const cluster = await startControlPlane({
    controllerManager: false,
    saveCpu: true,
    apiServerArgs: ['--enable-admission-plugins=OwnerReferencesPermissionEnforcement'],
  });
  try {
    await createCrds(cluster, crds);
  } catch (error) {
    await cluster.stop();
    throw error;
  }
  return cluster;
}

/**
 * `installCrds` applies, which costs a quarter more CPU time than creating, and a client-side apply cannot store CRDs as
 * large as upstream's. The tests of upgrading from other CRDs show that ours can be applied.
 */
async function createCrds({ kubectl }: Cluster, input: string): Promise<void> {
  const created = await kubectl(['create', '--validate=false', '--filename=-', '--output=name'], { input });
  const names = created
    .trim()
    .split('\n')
    .map((line) => line.replace(/.*\//, ''));
  await eventually('the API server to serve the new CRDs', async () => {
    const served = (await kubectl(['api-resources', '--output=name'])).split('\n');
    const missing = names.filter((name) => !served.includes(name));
    if (missing.length > 0) throw new Error(`Not yet served: ${missing.join(', ')}`);
  });
}
