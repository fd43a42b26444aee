// Stands for a service mesh. The API server itself injects an init container that cuts the pod off the network, and a
// proxy that connects it again some seconds after it starts, and never exits.

import { expect } from '@jest/globals';
import { eventually, type NodeCluster } from '@muster/local-cluster';

export const MESH_API_SERVER_ARGS = [
  '--feature-gates=MutatingAdmissionPolicy=true',
  '--runtime-config=admissionregistration.k8s.io/v1beta1=true',
];

/** The Services, and the two halves of the pods' range, which are more specific than the pod's own route to it. */
const RANGES = '10.96.0.0/16 10.244.0.0/25 10.244.0.128/25';

const container = (name: string, script: string) => ({
  name,
  image: 'busybox',
  command: ['sh', '-c', script],
  securityContext: { capabilities: { add: ['NET_ADMIN'] } },
});
const routes = (verb: string) =>
  `for range in ${RANGES}; do ip route ${verb} unreachable $range || exit; done`;

const CUT_OFF = container('cut-off', routes('add'));
// A worker's proxy is the slower one, so that the launcher is connected while its workers are not yet.
const DELAY = 'case $HOSTNAME in *worker*) sleep 15 ;; *) sleep 5 ;; esac';
const PROXY = {
  ...container('proxy', `trap exit TERM; ${DELAY}; ${routes('del')}; touch /ready; sleep 1d & wait`),
  readinessProbe: { exec: { command: ['cat', '/ready'] }, periodSeconds: 1 },
};

/** A JSON value in CEL, where the members of a list or a map must have one type unless each is `dyn`. */
function cel(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map((each) => `dyn(${cel(each)})`).join(', ')}]`;
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  return `{${Object.entries(value)
    .map(([key, each]) => `${cel(key)}: dyn(${cel(each)})`)
    .join(', ')}}`;
}

const add = (path: string, value: unknown) => `JSONPatch{op: 'add', path: '${path}', value: ${cel(value)}}`;

/** By the value of a pod's label `mesh`. */
const INJECTIONS = {
  first: [add('/spec/containers/0', PROXY)],
  default: [
    add('/spec/containers/-', PROXY),
    add('/metadata/annotations', { 'kubectl.kubernetes.io/default-container': 'proxy' }),
  ],
  native: [add('/spec/initContainers/-', { ...PROXY, restartPolicy: 'Always' })],
};

export async function installMesh({ kubectl }: NodeCluster): Promise<void> {
  const apiVersion = 'admissionregistration.k8s.io/v1beta1';
  const cutOff = `has(object.spec.initContainers) ? [${add('/spec/initContainers/0', CUT_OFF)}] : [${add('/spec/initContainers', [CUT_OFF])}]`;
  for (const [name, patches] of Object.entries(INJECTIONS)) {
    const spec = {
      reinvocationPolicy: 'Never',
      matchConstraints: {
        objectSelector: { matchLabels: { mesh: name } },
        resourceRules: [
          { apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods'] },
        ],
      },
      mutations: [cutOff, `[${patches.join(', ')}]`].map((expression) => ({
        patchType: 'JSONPatch',
        jsonPatch: { expression },
      })),
    };
    const items = [
      { apiVersion, kind: 'MutatingAdmissionPolicy', metadata: { name }, spec },
      { apiVersion, kind: 'MutatingAdmissionPolicyBinding', metadata: { name }, spec: { policyName: name } },
    ];
    await kubectl(['apply', '--filename=-'], {
      input: JSON.stringify({ apiVersion: 'v1', kind: 'List', items }),
    });
    await eventually(`the injection ${name} to be in force`, async () => {
      const dryRun = [
        'run',
        'p',
        '--image=busybox',
        `--labels=mesh=${name}`,
        '--dry-run=server',
        '--output=json',
      ];
      expect(await kubectl(dryRun)).toContain('"proxy"');
    });
  }
}
