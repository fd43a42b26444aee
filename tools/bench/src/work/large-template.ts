import type { PodTemplateSpec } from '@muster/kubernetes-api/core/v1';

const VOLUMES = ['datasets', 'checkpoints', 'scratch', 'tokenizers', 'metrics', 'credentials'];

/** About 5 kB, of the things that make real templates that large: settings, mounts, placement and a script. */
export const LARGE_TEMPLATE: PodTemplateSpec = {
  metadata: {
    labels: { team: 'language-models', experiment: 'long-context-ablation', 'cost-centre': 'research' },
    annotations: { 'sidecar.istio.io/inject': 'false', 'prometheus.io/scrape': 'true' },
  },
  spec: {
    nodeSelector: { 'node.kubernetes.io/instance-type': 'gpu-8x' },
    tolerations: ['nvidia.com/gpu', 'dedicated'].map((key) => ({
      key,
      operator: 'Exists',
      effect: 'NoSchedule',
    })),
    containers: [
      {
        name: 'pytorch',
        image: 'example.invalid/language-models/train:2.13.0-cuda13',
        command: ['torchrun', 'train.py'],
        args: Array.from({ length: 30 }, (_, i) => `--hyperparameter-${i}=0.000${i}`),
        env: Array.from({ length: 37 }, (_, i) => ({
          name: `TRAINING_SETTING_${i}`,
          value: `/mnt/datasets/shards/part-${i}.tar`,
        })),
        resources: { limits: { cpu: '96', memory: '1000Gi', 'nvidia.com/gpu': '8' } },
        volumeMounts: VOLUMES.map((name) => ({ name, mountPath: `/mnt/${name}` })),
        securityContext: { allowPrivilegeEscalation: false, capabilities: { add: ['IPC_LOCK'] } },
      },
    ],
    volumes: VOLUMES.map((name) => ({ name, persistentVolumeClaim: { claimName: `shared-${name}` } })),
  },
};
