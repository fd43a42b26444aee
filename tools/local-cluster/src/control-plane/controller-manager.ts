import type { Cluster } from '../cluster.ts';
import { findPrograms } from '../install/kubernetes.ts';
import { ProcessScope } from '../process/process-scope.ts';

/** Its real user name, which the webhook uses to tell its deletions from a person's. */
export const CONTROLLER_MANAGER_USER = 'system:kube-controller-manager';

export function controllerManagerArgs(kubeconfig: string, volumePluginDirectory: string): string[] {
  return [
    `--kubeconfig=${kubeconfig}`,
    '--leader-elect=false',
    '--secure-port=0',
    `--flex-volume-plugin-dir=${volumePluginDirectory}`,
    '--kube-api-qps=200',
    '--kube-api-burst=300',
  ];
}

/**
 * Runs only the named controllers (`statefulset`, `garbagecollector`, …), for a control plane that was started with
 * `controllerManager: false`. Install CRDs first: the garbage collector looks for new kinds only every 30 seconds.
 */
export async function startControllerManager(
  cluster: Pick<Cluster, 'kubeconfigFor'>,
  controllers: readonly string[],
): Promise<{ stop(): Promise<void> }> {
  const programs = await findPrograms(['kube-controller-manager'], {});
  const kubeconfig = await cluster.kubeconfigFor(CONTROLLER_MANAGER_USER, ['system:masters']);
  const scope = new ProcessScope();
  scope.start('kube-controller-manager', [
    programs['kube-controller-manager'],
    ...controllerManagerArgs(kubeconfig, scope.path('volume-plugins')),
    `--controllers=${controllers.join(',')}`,
  ]);
  return { stop: () => scope.close() };
}
