export type { Cluster, Kubectl, RestorableCluster, StartOptions } from './cluster.ts';
export {
  type AdmissionAnswer,
  type AdmissionPolicy,
  type AdmissionRequest,
  type AdmissionWebhook,
  type AdmissionWebhookOptions,
  startAdmissionWebhook,
} from './control-plane/admission-webhook.ts';
export { Audit, type Audited } from './control-plane/audit.ts';
export { createAuthority } from './control-plane/authority.ts';
export { startControllerManager } from './control-plane/controller-manager.ts';
export { kubeletCredentials } from './control-plane/kubelet-credentials.ts';
export { type ControlPlaneOptions, startControlPlane } from './control-plane/start.ts';
export { eventually } from './eventually.ts';
export { findGo } from './install/go.ts';
export { findProgram } from './install/kubernetes.ts';
export { findExecutables } from './install/search-path.ts';
export { findTool, type ToolName } from './install/tools.ts';
export { appCommand } from './muster/apps.ts';
export { installCrds, type InstallCrdsOptions, renderCrds } from './muster/crds.ts';
export { type OperatorOptions, startOperator } from './muster/operator.ts';
export { runPlugin } from './muster/plugin.ts';
export {
  buildRestartWrapper,
  HOST_ARCHITECTURE,
  RESTART_WRAPPER_REPOSITORY,
} from './muster/restart-wrapper.ts';
export { installRuntimes, installTrainerSdk, RUNTIMES_FOLDER } from './muster/trainjobs.ts';
export { startWebhook, type Webhook, type WebhookOptions } from './muster/webhook.ts';
export { type JobSetOptions, startJobSet } from './peers/jobset.ts';
export { mpiOperatorCrd, type MpiOperatorOptions, startMpiOperator } from './peers/mpi-operator.ts';
export { type SchedulerPluginsOptions, startSchedulerPlugins } from './peers/scheduler-plugins.ts';
export { startTrainer, type Trainer, trainerCrds, type TrainerOptions } from './peers/trainer.ts';
export { startUpstreamOperator, type UpstreamOptions } from './peers/training-operator.ts';
export { startVolcano, type VolcanoOptions } from './peers/volcano.ts';
export { freePort } from './process/free-port.ts';
export { CommandError, run } from './process/run.ts';
export type { Operator } from './process/supervise.ts';
export { type Command, type Exit, spawnChild } from './process/spawn-child.ts';
export { SetupError } from './setup-error.ts';
export { describeStandIn, type StandIn, standInFor } from './images/stand-ins.ts';
export { CONTAINERD_SOCKET } from './node/containerd.ts';
export { type NodeCluster, type NodeOptions, startNode } from './node/start.ts';
export { type NodeSupport, nodeSupport } from './node/support.ts';
export { NODE_ADDRESS, NODE_PORTS } from './node/network.ts';
export { cacheDirectory, installOnce } from './install/cache.ts';
export { installEnvironment } from './install/conda.ts';
export { installFromPyPI, type VirtualEnvironment } from './install/pypi.ts';
export type { CustomImage } from './images/store.ts';
export { ProcessScope } from './process/process-scope.ts';
export { RELAY } from './node/host-access.ts';
export { acquireLock, callClusterOwner } from './sharing/client.ts';
export { type ClusterOwner, serveTestFiles } from './sharing/server.ts';
