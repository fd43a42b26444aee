import { mkdirSync } from 'node:fs';
import { PAUSE_IMAGE } from '../images/stand-ins.ts';
import { environmentsDirectory } from '../install/conda.ts';
import type { ContainerRuntime } from '../install/container-runtime.ts';
import { run } from '../process/run.ts';
import type { ProcessScope } from '../process/process-scope.ts';
import type { Namespaces } from './namespaces.ts';
import { NODE_ADDRESS, POD_RANGE } from './network.ts';
import { SHARES } from './shares.ts';

export const CONTAINERD_SOCKET = '/run/containerd/containerd.sock';

const CNI_NETWORK = {
  cniVersion: '0.4.0',
  name: 'pods',
  plugins: [
    {
      type: 'bridge',
      bridge: 'cni0',
      isGateway: true,
      hairpinMode: true,
      ipam: {
        type: 'host-local',
        ranges: [[{ subnet: POD_RANGE, gateway: NODE_ADDRESS }]],
        // Programs such as XGBoost learn their own address from the default route. The route leads no further than the node.
        routes: [{ dst: '0.0.0.0/0' }],
      },
    },
  ],
};

export async function startContainerd(
  scope: ProcessScope,
  node: Namespaces,
  runtime: ContainerRuntime,
): Promise<void> {
  scope.write('containerd/cni/pods.conflist', CNI_NETWORK);
  const baseSpec = scope.write('containerd/base-spec.json', await specWithEnvironments(node));
  const unused = ['aufs', 'btrfs', 'devmapper', 'zfs'].map((name) => `io.containerd.snapshotter.v1.${name}`);
  const quote = JSON.stringify;
  const cri = 'plugins."io.containerd.grpc.v1.cri"';
  const config = `version = 2
disabled_plugins = ${quote(['io.containerd.internal.v1.opt', ...unused])}

[${cri}]
sandbox_image = ${quote(PAUSE_IMAGE)}
disable_apparmor = true
# Without CAP_SYS_RESOURCE an OOM score cannot be lowered, and no pod would start.
restrict_oom_score_adj = true

[${cri}.cni]
bin_dir = ${quote(runtime.cniDirectory)}
conf_dir = ${quote(scope.path('containerd/cni'))}

[${cri}.registry]
config_path = ${quote(scope.path('images/hosts'))}

[${cri}.containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
base_runtime_spec = ${quote(baseSpec)}
`;
  scope.start(
    'containerd',
    node.inside(['containerd', `--config=${scope.write('containerd/config.toml', config)}`]),
  );
}

/**
 * Every container sees the conda environments, read-only and at the path that they were installed for.
 * Packing PyTorch as a layer would take over a minute for each start.
 */
async function specWithEnvironments(node: Namespaces): Promise<object> {
  const spec = JSON.parse(await run(node.inside(['ctr', 'oci', 'spec']))) as {
    process: object;
    mounts: object[];
  };
  const path = environmentsDirectory();
  mkdirSync(path, { recursive: true });
  await run(node.inside(['mkdir', SHARES.onNode]));
  return {
    ...spec,
    // ctr's limit of 1,024 open files is not one that Kubernetes sets.
    process: { ...spec.process, rlimits: [] },
    mounts: [
      ...spec.mounts,
      { type: 'bind', source: path, destination: path, options: ['rbind', 'ro'] },
      { type: 'bind', source: SHARES.onNode, destination: SHARES.inContainers, options: ['rbind'] },
    ],
  };
}
