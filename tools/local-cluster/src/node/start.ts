import { resolve } from 'node:path';
import type { Node } from '@muster/kubernetes-api/core/v1';
import type { Cluster } from '../cluster.ts';
import { type ControlPlane, startComponents } from '../control-plane/components.ts';
import { type CustomImage, ImageStore } from '../images/store.ts';
import { BUILT_IN, installStandIns, type StandIn } from '../images/stand-ins.ts';
import { findContainerRuntime } from '../install/container-runtime.ts';
import { findPrograms } from '../install/kubernetes.ts';
import { buildRestartWrapper, HOST_ARCHITECTURE } from '../muster/restart-wrapper.ts';
import { freePort } from '../process/free-port.ts';
import { run } from '../process/run.ts';
import { ProcessScope } from '../process/process-scope.ts';
import type { Command } from '../process/spawn-child.ts';
import { SetupError } from '../setup-error.ts';
import { type AgentOptions, AGENTS, FEATURE_GATES, startAgents } from './agents.ts';
import { CONTAINERD_SOCKET, startContainerd } from './containerd.ts';
import { createNamespaces, type Namespaces } from './namespaces.ts';
import { NODE_ADDRESS, NODE_NAME, NODE_PORTS } from './network.ts';
import { type Share, sharing } from './shares.ts';
import { nodeSupport } from './support.ts';

export interface NodeOptions extends AgentOptions {
  /** Images that pods will ask for. Those with a stand-in are made ready, and the rest are ignored. */
  readonly images?: readonly string[];
  readonly apiServerArgs?: readonly string[];
}

export interface NodeCluster extends Cluster {
  /** The host's pid for the node's process 1. */
  readonly pid: number;
  /** The node's cgroup in each of the host's hierarchies. */
  readonly cgroups: readonly string[];
  /** Like the option `images`, for a node that already runs. A test may also describe a stand-in of its own. */
  provideImages(images: readonly (string | StandIn)[]): Promise<void>;
  /** Serves one image under each of these names, tag included, so any pull policy finds it. */
  provideCustomImage(names: readonly string[], image: CustomImage): Promise<void>;
  /**
   * Mounts a file or folder of the host in every container that starts from now on, and resolves to its
   * path there. A writable one is a folder, made if need be and opened to every user.
   */
  readonly share: Share;
  /** Loads an OCI or Docker archive. Pods must not ask for it with `imagePullPolicy: Always`. */
  importImage(archive: string): Promise<void>;
  /** Runs a command in the node, where pod and Service addresses answer, and resolves to its stdout. */
  exec(
    command: Command,
    options?: { readonly input?: string; readonly signal?: AbortSignal },
  ): Promise<string>;
  /** Starts a daemon in the node. It is stopped with the node, and logs to `logs/NAME.log`. */
  spawn(name: string, command: Command): { log(): string; kill(): Promise<unknown> };
}

/** Starts a whole one-node cluster in namespaces of its own. It needs root on Linux: see `nodeSupport`. */
export async function startNode(options: NodeOptions = {}): Promise<NodeCluster> {
  const support = nodeSupport();
  if (!support.supported)
    throw new SetupError(`The full node cannot run: ${support.reason}. To get one, ${support.remedy}.`);
  const { signal, images = [] } = options;
  const programs = await findPrograms(
    ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kubectl', ...AGENTS],
    options,
  );
  const runtime = await findContainerRuntime(options);
  const standIns = await installStandIns(images, options);
  const restartWrapper = await buildRestartWrapper(HOST_ARCHITECTURE, options);

  options.onProgress?.('Starting a node: the control plane, containerd, kubelet, kube-proxy and CoreDNS');
  const scope = new ProcessScope();
  try {
    const node = await createNamespaces(scope, runtime, signal);
    const store = new ImageStore(scope, { busybox: runtime.busybox, kubectl: programs.kubectl });
    scope.start('registry', node.onNetwork(store.serverCommand));
    await startContainerd(scope, node, runtime);
    for (const standIn of [...BUILT_IN, ...standIns]) await store.add(standIn);
    await store.addRestartWrapper(restartWrapper);

    // The same port inside and out, so that one kubeconfig serves both.
    const api = await freePort();
    node.expose(api);
    const layout = {
      programs,
      ports: { ...NODE_PORTS, api },
      address: { bind: '0.0.0.0', advertise: NODE_ADDRESS },
      controllerManager: true,
      apiServerArgs: [FEATURE_GATES, ...(options.apiServerArgs ?? [])],
      place: node.inside,
    };
    const plane = await startComponents(scope, layout, signal);
    await startAgents(scope, node, plane, programs, options);
    await scope.waitFor('the node to accept pods', () => acceptsPods(plane, node, runtime.busybox), signal);

    const exec: NodeCluster['exec'] = (command, options) => run(node.inside(command), options);
    return {
      ...plane.cluster,
      pid: node.pid,
      cgroups: node.cgroups,
      exec,
      spawn: (name, command) => scope.start(name, node.inside(command)),
      async provideImages(more) {
        for (const standIn of await installStandIns(more, options)) await store.add(standIn);
      },
      provideCustomImage: (names, image) => store.addCustom(names, image),
      share: sharing(node),
      async importImage(archive) {
        await exec([
          'ctr',
          `--address=${CONTAINERD_SOCKET}`,
          '--namespace=k8s.io',
          'images',
          'import',
          resolve(archive),
        ]);
      },
    };
  } catch (error) {
    await scope.close();
    throw error;
  }
}

/** Rejects with an error that names the first thing that is not ready. */
async function acceptsPods({ read }: ControlPlane, node: Namespaces, busybox: string): Promise<true> {
  const { spec, status } = JSON.parse(await read(`/api/v1/nodes/${NODE_NAME}`)) as Node;
  const ready = status?.conditions?.find(({ type }) => type === 'Ready');
  if (ready?.status !== 'True') throw new Error(ready?.message);
  if (spec?.taints?.length) throw new Error(`it has the taint ${spec.taints[0]?.key}`);
  await read('/api/v1/namespaces/default/serviceaccounts/default');
  await read('/api/v1/namespaces/default/configmaps/kube-root-ca.crt');
  for (const url of [
    `127.0.0.1:${NODE_PORTS.dnsReady}/ready`,
    `127.0.0.1:${NODE_PORTS.kubeProxyHealth}/healthz`,
  ]) {
    await run(node.inside([busybox, 'wget', '-qO-', `http://${url}`]));
  }
  return true;
}
