import { patchOf, replicated, trainerStep } from './manifests.fixture.ts';
import { type Script, scripted } from './scripted.fixture.ts';

const env = (name: string) => [{ name, value: '1' }];
const job = (spec: object, more: Partial<Script> = {}): Script => ({
  job: spec,
  outcome: 'refused job',
  ...more,
});
const runtime = (more: Partial<Script>): Script => ({ outcome: 'refused runtime', ...more });
const patched = (spec: object, name = 'node') => ({ runtimePatches: [patchOf({ [name]: { spec } })] });
const tune = (model: string, trainer: object, name: string) =>
  job({ trainer: { command: ['tune', 'run'], ...trainer } }, { runtimeName: `${name}-${model}` });
/** Trainer takes it, and then JobSet or the Job API refuses what Trainer makes of it. */
const neverStarts = (jobSet: object): Script => ({ jobSet, outcome: 'no pods' });
const runs = (jobSet: object): Script => ({ jobSet, outcome: 'pods' });
const withJob = (fields: object, pod: object = { restartPolicy: 'Never' }) => ({
  replicatedJobs: [trainerStep({ job: fields, pod })],
});
const mpi = {
  runtime: { mlPolicy: { mpi: { runLauncherAsNode: true } } },
  jobSet: { replicatedJobs: [replicated('node'), replicated('launcher', { step: 'trainer' })] },
};
const nameOfLength = (start: string, length: number) => `${start}-`.padEnd(length, 'x');

/** Input that one side or both refuse. The first word of a name says which kind of case it is. */
export const refusals = () =>
  scripted({
    'bad-runtime-missing': job({ runtimeRef: { name: 'missing' } }),
    'bad-runtime-kind': job({ runtimeRef: { name: 'other', kind: 'Other' } }),
    '1-bad-name': job({}),
    'bad-managed-by': job({ managedBy: 'example.com/other' }),
    'bad-deadline': job({ activeDeadlineSeconds: 0 }),
    'bad-manager': job({ runtimePatches: [{ manager: 'team' }] }),
    'stuck-patch-job': { job: patched({}, 'missing'), outcome: 'no pods' },
    'stuck-patch-container': { job: patched({ containers: [{ name: 'missing' }] }), outcome: 'no pods' },
    'stuck-patch-init-container': {
      job: patched({ initContainers: [{ name: 'missing' }] }),
      outcome: 'no pods',
    },
    'bad-patch-env': job(patched({ containers: [{ name: 'node', env: env('A') }] })),
    'bad-initializer': job({ initializer: { model: { storageUri: 'hf://m' } } }),
    'bad-storage-uri': job({ initializer: { model: { storageUri: 'm' } } }),
    'bad-torch-env': job({ trainer: { env: env('PET_NNODES') } }),
    'bad-xgboost-env': job(
      { trainer: { env: env('DMLC_TASK_ID') } },
      { runtime: { mlPolicy: { xgboost: {} } } },
    ),
    'bad-mpi-env': job({ trainer: { env: env('OMPI_MCA_plm_rsh_args') } }, mpi),
    'bad-mpi-alone': job({}, { runtime: mpi.runtime }),
    'bad-model': tune('other-1b', {}, 'model'),
    'bad-tune-nodes': tune('llama3.2-1b', { numNodes: 2 }, 'nodes'),
    'bad-tune-lora': tune('llama3.3-70b', { numNodes: 2, args: ['model.lora_attn_modules=[q]'] }, 'lora'),
    'bad-tune-qlora': tune('llama3.2-3b', { numProcPerNode: 2, args: ['model.quantize_base=True'] }, 'qlora'),
    'bad-tune-output': tune('llama3.2-1b', { args: ['output_dir=/mine'] }, 'output'),
    'bad-two-policies': runtime({ runtime: { mlPolicy: { torch: {}, jax: {} } } }),
    'bad-step-replicas': runtime({ jobSet: { replicatedJobs: [trainerStep({ replicas: 2 })] } }),
    'bad-step-container': runtime({
      jobSet: { replicatedJobs: [trainerStep({ container: { name: 'other' } })] },
    }),

    'late-injection': job(
      {},
      {
        runtime: {
          mlPolicy: {
            torch: { envInjection: { targets: [{ jobName: 'node', containerNames: ['missing'] }] } },
          },
        },
      },
    ),
    'late-queue': job(
      {},
      {
        runtime: {
          podGroupPolicy: { volcano: {} },
          template: {
            metadata: { annotations: { 'scheduling.volcano.sh/queue-name': '' } },
            spec: withJob({}),
          },
        },
      },
    ),
    'priority-missing': job(
      {},
      { runtime: { podGroupPolicy: { volcano: {} } }, jobSet: withJob({}, { priorityClassName: 'missing' }) },
    ),

    'stuck-dependency': neverStarts({
      replicatedJobs: [trainerStep({ dependsOn: [{ name: 'missing', status: 'Ready' }] })],
    }),
    'stuck-target': neverStarts({ successPolicy: { operator: 'All', targetReplicatedJobs: ['missing'] } }),
    'stuck-coordinator': neverStarts({ coordinator: { replicatedJob: 'missing' } }),
    'stuck-subdomain': neverStarts({ network: { subdomain: 'Not_A_Name' } }),
    'stuck-reason': neverStarts({
      failurePolicy: { rules: [{ name: 'r', action: 'FailJobSet', onJobFailureReasons: ['Other'] }] },
    }),
    'stuck-always': neverStarts(withJob({}, { restartPolicy: 'Always' })),
    'stuck-pod-policy': neverStarts(
      withJob(
        { podFailurePolicy: { rules: [{ action: 'Ignore', onExitCodes: { operator: 'In', values: [1] } }] } },
        {},
      ),
    ),
    'stuck-nodes': { job: { trainer: { numNodes: -1 } }, outcome: 'no pods' },
    [nameOfLength('stuck-name', 60)]: neverStarts({}),
    [nameOfLength('long-name', 52)]: neverStarts({}),

    'unsupported-non-indexed': runs(withJob({ completionMode: 'NonIndexed' })),
    'unsupported-per-index': runs(withJob({ backoffLimitPerIndex: 1 })),
    'unsupported-success-policy': runs(withJob({ successPolicy: { rules: [{ succeededCount: 1 }] } })),
    'unsupported-managed-by': neverStarts({ managedBy: 'example.com/other' }),
    'unsupported-in-place': neverStarts({ failurePolicy: { restartStrategy: 'InPlaceRestart' } }),
  });
