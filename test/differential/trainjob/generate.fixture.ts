import { SeededRandom } from '../compare/random.fixture.ts';
import type { Job } from '../compare/view.fixture.ts';
import { PRIORITIES } from '../training/templates.fixture.ts';
import type { Case } from './actions.fixture.ts';
import { jobOf, type Parts, patchOf, replicated, runtimeOf } from './manifests.fixture.ts';

type Policy = 'none' | 'plain' | 'torch' | 'torchtune' | 'jax' | 'xgboost' | 'mpi';
type Replicated = ReturnType<typeof replicated>;

const POLICIES: Policy[] = [
  'none',
  'plain',
  'torch',
  'torch',
  'torch',
  'torchtune',
  'jax',
  'xgboost',
  'mpi',
  'mpi',
];
const INITIALIZERS = ['dataset-initializer', 'model-initializer'];
const WORKSPACE = { name: 'initializer', mountPath: '/workspace' };
const QUEUE = 'scheduling.volcano.sh/queue-name';

/** A valid job with a runtime of its own. */
export function generateCase(seed: string, name: string): Case {
  const random = new SeededRandom(`${seed}/${name}`);
  const policy = random.pick(POLICIES);
  const initializers = INITIALIZERS.filter(() => random.chance(policy === 'torchtune' ? 0.7 : 0.25));
  const hasClaim = initializers.length > 0 ? random.chance(0.7) : random.chance(0.1);
  const replicatedJobs = generateReplicatedJobs(random, policy, initializers, hasClaim);
  const model = random.pick(['llama3.2-1b', 'llama3.2-3b', 'qwen2.5-1.5b', 'llama3.3-70b']);
  const runtime = runtimeOf(
    // Trainer reads torchtune's model from the last two of three parts of the name.
    policy === 'torchtune' ? `${name.replace('-', '')}-${model}` : name,
    {
      mlPolicy: generatePolicy(random, policy, replicatedJobs),
      podGroupPolicy: random.maybe<object>(
        0.25,
        { coscheduling: {} },
        { coscheduling: { scheduleTimeoutSeconds: 100 } },
        { volcano: {} },
        { volcano: { networkTopology: { mode: 'soft', highestTierAllowed: 2 } } },
      ),
      template: {
        metadata: random.maybe(0.3, { labels: { set: 'runtime' }, annotations: { [QUEUE]: 'runtime' } }),
        spec: generateJobSet(random, name, replicatedJobs, hasClaim),
      },
    },
    random.pick(['TrainingRuntime', 'ClusterTrainingRuntime']),
  );
  const settings = (step: string) =>
    initializers.includes(step) && random.chance(0.8)
      ? {
          storageUri: random.maybe(0.8, 'hf://owner/name', 's3://bucket/path'),
          env: variables(random, 'job'),
          secretRef: random.maybe(0.4, { name: 'token' }),
        }
      : undefined;
  const manifest = jobOf(name, runtime, {
    trainer:
      policy === 'torchtune' ? generateTorchtune(random, model) : random.maybe(0.93, generateTrainer(random)),
    initializer: random.maybe(0.9, {
      dataset: settings('dataset-initializer'),
      model: settings('model-initializer'),
    }),
    runtimePatches: random.maybe(
      0.5,
      Array.from({ length: random.int(1, 3) }, (_, index) => generatePatch(random, replicatedJobs, index)),
    ),
    suspend: random.maybe(0.2, true, false),
    activeDeadlineSeconds: random.maybe(0.1, 100_000),
  });
  // Through JSON, which leaves out what is undefined.
  const plain = <T>(value: object) => JSON.parse(JSON.stringify(value)) as T;
  return {
    manifest: plain<Job>(manifest),
    runtime: plain(runtime),
    random,
    actions: [{ verb: 'submit' }],
    ours: {},
    theirs: {},
  };
}

function generatePolicy(random: SeededRandom, policy: Policy, replicatedJobs: readonly Replicated[]) {
  if (policy === 'none') return undefined;
  if (policy === 'torchtune') return { torch: {} };
  const targets = replicatedJobs
    .map((each) => ({ jobName: each.name, containerNames: otherContainers(each).map(({ name }) => name) }))
    .filter(({ containerNames }) => containerNames.length > 0);
  const settings = {
    plain: undefined,
    jax: {},
    xgboost: {},
    torch: { envInjection: targets.length > 0 ? random.maybe(0.6, { targets }) : undefined },
    mpi: {
      numProcPerNode: random.maybe(0.5, 1, 2),
      sshAuthMountPath: random.maybe(0.4, '/home/user/.ssh'),
      runLauncherAsNode: random.maybe(0.7, true, true, false),
    },
  };
  return { numNodes: random.maybe(0.6, 1, 1, 2), [policy]: settings[policy] };
}

function generateReplicatedJobs(
  random: SeededRandom,
  policy: Policy,
  initializers: readonly string[],
  hasClaim: boolean,
): Replicated[] {
  const parts = (name: string, mounts: boolean) => generateParts(random, name, { mounts, hasClaim });
  const first = initializers.map((name) => replicated(name, { step: name, ...parts(name, true) }));
  const after = random.chance(0.85) ? initializers.map((name) => ({ name, status: 'Complete' })) : [];
  const dependsOn = (...more: object[]) => (after.length + more.length > 0 ? [...after, ...more] : undefined);
  const main = parts('node', initializers.length > 0 || hasClaim);
  const others = random.chance(0.3)
    ? [
        replicated('helper', {
          ...parts(random.pick(['node', 'helper']), false),
          replicas: random.maybe(0.8, 2, 3),
          groupName: random.maybe(0.4, 'helpers'),
          job: { parallelism: random.maybe(0.6, 2), completions: random.maybe(0.2, 2) },
          dependsOn: random.maybe(0.3, dependsOn()),
        }),
      ]
    : [];
  if (policy !== 'mpi') {
    const name = random.chance(0.07) ? 'rank' : 'node';
    const trainer = replicated(name, { step: 'trainer', ...main, dependsOn: dependsOn() });
    return [...first, ...(random.chance(0.5) ? [trainer, ...others] : [...others, trainer])];
  }
  const replicas = random.maybe(0.15, 2);
  const node = replicated('node', { ...parts('node', false), replicas, dependsOn: dependsOn() });
  const launcher = (...more: object[]) =>
    replicated('launcher', { step: 'trainer', ...main, dependsOn: dependsOn(...more) });
  const pair = random.chance(0.6) ? [node, launcher({ name: 'node', status: 'Ready' })] : [launcher(), node];
  return [...first, ...pair, ...others];
}

function generateParts(
  random: SeededRandom,
  name: string,
  { mounts, hasClaim }: { mounts: boolean; hasClaim: boolean },
): Parts {
  const container = (each: string) => ({
    name: each,
    image: 'example.com/runtime:1',
    command: random.maybe(0.6, [
      'run',
      'output_dir=/workspace/out',
      'epochs=1',
      'tokenizer.path=/workspace/t',
    ]),
    args: random.maybe(0.3, ['--from=runtime']),
    env: variables(random, 'runtime'),
    envFrom: random.maybe(0.1, [{ configMapRef: { name: 'settings' } }]),
    resources: random.maybe(0.5, resources(random)),
  });
  const main = {
    ...container(name),
    ports: random.maybe<object>(
      0.25,
      [{ containerPort: 8080 }],
      [{ name: 'metrics', containerPort: 9100 }],
      [{ name: 'rendezvous', containerPort: 29500 }],
    ),
    volumeMounts: mounts ? [WORKSPACE] : undefined,
  };
  const sidecar = container('sidecar');
  return {
    metadata: random.maybe(0.3, { labels: { team: 'runtime' }, annotations: { note: 'a <b> & "c" é' } }),
    job: { backoffLimit: random.maybe(0.3, 0, 1, 3) },
    pod: {
      containers: random.pick([[main], [main], [main], [main, sidecar], [sidecar, main]]),
      initContainers: random.maybe(0.3, [container('first')], [container('first'), container('second')]),
      volumes: [
        { name: 'scratch', emptyDir: {} },
        ...(mounts && !hasClaim ? [{ name: WORKSPACE.name, emptyDir: {} }] : []),
      ],
      restartPolicy: random.maybe(0.5, 'Never', 'Never', 'OnFailure'),
      priorityClassName: random.maybe(0.15, ...Object.keys(PRIORITIES)),
      schedulerName: random.maybe(0.1, 'other-scheduler'),
      hostname: random.maybe(0.04, 'fixed'),
      subdomain: random.maybe(0.04, 'peers'),
      ...placement(random, 'runtime'),
    },
  };
}

function generateJobSet(
  random: SeededRandom,
  name: string,
  replicatedJobs: readonly Replicated[],
  hasClaim: boolean,
) {
  const names = replicatedJobs.map((each) => each.name);
  const claim = {
    metadata: {
      name: WORKSPACE.name,
      labels: random.maybe(0.3, { tier: 'fast' }),
      annotations: random.maybe(0.3, { note: 'claim' }),
    },
    spec: { accessModes: ['ReadWriteMany'], resources: { requests: { storage: '1Gi' } } },
  };
  const hasDependencies = replicatedJobs.some((each) => 'dependsOn' in each && each.dependsOn);
  return {
    replicatedJobs,
    network: random.maybe(0.3, {
      subdomain: random.maybe(0.4, `${name}-net`),
      enableDNSHostnames: random.maybe(0.4, true, false),
      publishNotReadyAddresses: random.maybe(0.4, true, false),
    }),
    coordinator: random.maybe(0.15, { replicatedJob: random.pick(names) }),
    startupPolicy: hasDependencies ? undefined : random.maybe(0.3, { startupPolicyOrder: 'InOrder' }),
    successPolicy: random.maybe(0.4, {
      operator: random.pick(['All', 'Any']),
      targetReplicatedJobs: random.maybe(0.8, [names.includes('launcher') ? 'launcher' : random.pick(names)]),
    }),
    failurePolicy: random.maybe(0.15, { maxRestarts: 1 }),
    volumeClaimPolicies: hasClaim
      ? [
          {
            templates: [claim],
            retentionPolicy: random.maybe(0.4, { whenDeleted: random.pick(['Retain', 'Delete']) }),
          },
        ]
      : undefined,
  };
}

const generateTrainer = (random: SeededRandom) => ({
  image: random.maybe(0.5, 'example.com/job:1'),
  command: random.maybe(0.5, ['python', 'train.py']),
  args: random.maybe(0.4, ['--from=job', '$(A)']),
  env: variables(random, 'job'),
  numNodes: random.maybe(0.8, 1, 2, 2, 3),
  numProcPerNode: random.maybe(0.25, 1, 3),
  resourcesPerNode: random.maybe(0.5, resources(random)),
});

function generateTorchtune(random: SeededRandom, model: string) {
  const numNodes = model.endsWith('70b') ? random.int(1, 2) : random.maybe(0.5, 1);
  const numProcPerNode = random.maybe(0.6, 1, 1, 2);
  const lora = 'model.lora_attn_modules=[q_proj]';
  const hasQlora = model.endsWith('70b') || (numProcPerNode === 1 && model.startsWith('llama'));
  const qlora = hasQlora ? [[lora, 'model.quantize_base=True']] : [];
  const methods = [[lora], [lora, 'model.quantize_base=true', 'model.use_dora=True'], ...qlora, ...qlora];
  const args = ['epochs=2', ...(numNodes === 2 ? [] : (random.maybe(0.7, ...methods) ?? []))];
  return { ...generateTrainer(random), command: ['tune', 'run'], args, numNodes, numProcPerNode };
}

function generatePatch(random: SeededRandom, replicatedJobs: readonly Replicated[], index: number) {
  const from = `patch-${index}`;
  const containers = (list: readonly { name: string }[] = []) => {
    const chosen = list
      .filter(() => random.chance(0.5))
      .map(({ name }) => ({
        name,
        env: ['node', ...INITIALIZERS].includes(name) ? undefined : variables(random, from),
        volumeMounts: random.maybe(0.5, [
          { name: 'scratch', mountPath: random.pick(['/scratch', '/other']) },
        ]),
        securityContext: random.maybe(0.3, { runAsUser: 1000 + index }, { readOnlyRootFilesystem: true }),
      }));
    return chosen.length > 0 ? chosen : undefined;
  };
  const templateOf = (each: Replicated) => ({
    metadata: random.maybe(0.5, { labels: { team: from }, annotations: { [from]: 'yes' } }),
    spec: {
      containers: containers(podOf(each).containers),
      initContainers: containers(podOf(each).initContainers),
      volumes: random.maybe<object>(
        0.3,
        [{ name: 'scratch', emptyDir: { medium: 'Memory' } }],
        [{ name: from, secret: { secretName: from } }],
      ),
      ...placement(random, from),
    },
  });
  const chosen = replicatedJobs.filter(() => random.chance(0.7)).toReversed();
  return patchOf(
    Object.fromEntries(chosen.map((each) => [each.name, templateOf(each)])),
    `example.com/${from}`,
    random.maybe(0.3, { labels: { set: from }, annotations: { [QUEUE]: from } }),
  );
}

/** The fields that both a runtime and a patch may set. */
function placement(random: SeededRandom, from: string) {
  const nodeSelectorTerms = [{ matchExpressions: [{ key: from, operator: 'Exists' }] }];
  const preference = { weight: 1, preference: nodeSelectorTerms[0] };
  return {
    serviceAccountName: random.maybe(0.15, from),
    nodeSelector: random.maybe(0.3, { pool: from, [from]: 'yes' }),
    tolerations: random.maybe<object>(0.3, [{ key: from, operator: 'Exists' }], []),
    affinity: random.maybe<object>(
      0.25,
      { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } },
      { nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [preference] } },
    ),
    securityContext: random.maybe<object>(
      0.25,
      { fsGroup: from.length },
      { supplementalGroups: [from.length] },
    ),
    imagePullSecrets: random.maybe(0.15, [{ name: from }]),
    terminationGracePeriodSeconds: random.maybe(0.1, 5, 600),
  };
}

function variables(random: SeededRandom, value: string) {
  const names = random.maybe(0.6, ['A'], ['A', 'B'], ['C', 'A'], ['B', 'STORAGE_URI', 'D'], ['D', 'C', 'B']);
  const fromField = {
    name: `FROM_${value.replace('-', '_')}`,
    valueFrom: { fieldRef: { fieldPath: 'metadata.name' } },
  };
  return names && [...names.map((name) => ({ name, value })), ...(random.chance(0.2) ? [fromField] : [])];
}

/** No request is above any limit, so that any two can be merged. */
const resources = (random: SeededRandom) =>
  random.pick<object>([
    { requests: { cpu: '1500m' } },
    { requests: { cpu: '1', memory: '1Gi' }, limits: { cpu: '4' } },
    { limits: { cpu: '3' } },
    { limits: { memory: '2Gi' } },
    { limits: { 'nvidia.com/gpu': '1' } },
    { limits: { 'nvidia.com/gpu': '4', memory: '8Gi' } },
  ]);

const podOf = ({ template }: Replicated) =>
  template.spec.template.spec as { containers: { name: string }[]; initContainers?: { name: string }[] };

const otherContainers = (each: Replicated) =>
  [...podOf(each).containers, ...(podOf(each).initContainers ?? [])].filter(({ name }) => name !== 'node');
