import type { Container, PodSpec, Volume, VolumeMount } from '@muster/kubernetes-api/core/v1';
import type { Job } from '../../job.ts';
import { likeMainContainer } from '../../pods/added-container.ts';
import { withFirstContainer, withMounts } from '../../pods/pod-spec.ts';
import { configName } from './config.ts';
import { CONFIG_PATH, HOSTFILE, HYDRA_HOSTFILE_NAME, KUBECTL_PATH } from './paths.ts';
import { serviceAccountName } from './rbac.ts';

const CONFIG_MOUNT: VolumeMount = { name: 'mpi-job-config', mountPath: CONFIG_PATH };
const KUBECTL_MOUNT: VolumeMount = { name: 'mpi-job-kubectl', mountPath: KUBECTL_PATH };
/** Long enough to pull a large image. After it the launcher starts anyway, as an elastic one needs only some workers. */
const WORKER_WAIT_SECONDS = 600;

export function workerPod(spec: PodSpec, job: Job): PodSpec {
  const idle = (container: Container): Container =>
    container.command?.length ? container : { ...container, command: ['sleep'], args: ['365d'] };
  return {
    ...withFirstContainer(spec, (container) => withMounts(idle(container), CONFIG_MOUNT)),
    volumes: [...(spec.volumes ?? []), configVolume(job, ['kubexec.sh'])],
  };
}

export function launcherPod(spec: PodSpec, job: Job): PodSpec {
  return {
    ...withFirstContainer(spec, (container) => withMounts(container, KUBECTL_MOUNT, CONFIG_MOUNT)),
    serviceAccountName: serviceAccountName(job),
    initContainers: [
      ...(spec.initContainers ?? []),
      withMounts(likeMainContainer(kubectlDelivery(job), job, 'Launcher'), KUBECTL_MOUNT, CONFIG_MOUNT),
    ],
    volumes: [
      ...(spec.volumes ?? []),
      { name: KUBECTL_MOUNT.name, emptyDir: {} },
      configVolume(job, ['kubexec.sh', 'hostfile', 'discover_hosts.sh']),
    ],
  };
}

/**
 * Waits until every worker in the hostfile runs, since `mpirun` fails if one does not. Then it copies kubectl in.
 * It counts the lines of `discover_hosts.sh` and does not ask the API server, because under a service mesh an init
 * container has no network until the mesh's proxy starts, which may be after it.
 */
function kubectlDelivery(job: Job): Container {
  const script = [
    `deadline=$(( $(date +%s) + ${WORKER_WAIT_SECONDS} ))`,
    'while :; do',
    `  wanted=$(grep -c -e '-worker-[0-9]* slots=' ${HOSTFILE})`,
    `  running=$(grep -c -e '-worker-[0-9]*:' ${CONFIG_PATH}/discover_hosts.sh)`,
    '  [ "$running/$wanted" = "$shown" ] || echo "$running of $wanted workers are running"',
    '  shown=$running/$wanted',
    '  [ "$running" -lt "$wanted" ] && [ "$(date +%s)" -lt "$deadline" ] || break',
    '  sleep 1',
    'done',
    `sed 's/ slots=/:/' ${HOSTFILE} > "$TARGET_DIR/${HYDRA_HOSTFILE_NAME}"`,
    'cp "$(command -v kubectl)" "$TARGET_DIR/kubectl"',
  ];
  const amounts = { cpu: '100m', memory: '512Mi', 'ephemeral-storage': '5Gi' };
  return {
    name: 'kubectl-delivery',
    image: job.settings.kubectlDeliveryImage,
    imagePullPolicy: 'IfNotPresent',
    command: ['sh', '-c', script.join('\n')],
    env: [
      { name: 'TARGET_DIR', value: KUBECTL_PATH },
      { name: 'NAMESPACE', value: job.namespace },
    ],
    resources: { requests: amounts, limits: amounts },
  };
}

function configVolume(job: Job, keys: readonly string[]): Volume {
  const items = keys.map((key) => ({ key, path: key, mode: key.endsWith('.sh') ? 0o555 : 0o444 }));
  return { name: CONFIG_MOUNT.name, configMap: { name: configName(job), items } };
}
