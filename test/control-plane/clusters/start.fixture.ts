import { type Cluster, type InstallCrdsOptions, installCrds, startControlPlane } from '@muster/local-cluster';

/** A control plane with these CRDs and no kube-controller-manager. */
export async function startWithCrds(crds: string, options?: InstallCrdsOptions): Promise<Cluster> {
  const cluster = await startControlPlane({ controllerManager: false, saveCpu: true });
  try {
    await installCrds(cluster, crds, options);
  } catch (error) {
    await cluster.stop();
    throw error;
  }
  return cluster;
}
