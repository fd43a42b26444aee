import { timestamp } from '@muster/controller-runtime';
import { TestEnv } from '../../test-env.fixture.ts';
import { mpiV2beta1 } from './mpi-v2beta1.ts';

const READY = { conditions: [{ type: 'Ready', status: 'True' }] };

/** An MPIJob `v2beta1` in the sandbox. The test takes the Job controller's steps, which the control-plane tests leave to the real one. */
export class MpiEnv extends TestEnv {
  constructor(replicas = { Launcher: 1, Worker: 2 }, { annotations, ...spec } = {}, options = {}) {
    const named = Object.entries(replicas).map(([type, entry]) => {
      const fields = typeof entry === 'number' ? { replicas: entry } : entry;
      return [type, { ...fields, container: { name: 'main', ...fields.container } }];
    });
    super(mpiV2beta1, Object.fromEntries(named), spec, options);
    if (annotations) this.job.metadata.annotations = annotations;
  }

  get launcherJob() {
    return this.get('jobs', 'j-launcher');
  }
  get files() {
    return this.get('configmaps', 'j-config').data;
  }
  /** The actions of the next plan, such as `patch Secret j-ssh`. */
  get writes() {
    return (this.plan().actions ?? []).map(
      ({ verb, resource, object, target }) => `${verb} ${resource.kind} ${(target ?? object.metadata).name}`,
    );
  }

  runWorkers() {
    for (const name of this.names().filter((each) => each.includes('worker')))
      this.setPod(name.slice(2), 'Running', READY);
    return this.settle();
  }
  /** Creates the Job's pod `j-launcher-<suffix>`. */
  createLauncherPod(suffix) {
    const { metadata, spec } = this.launcherJob;
    return this.put('pods', {
      metadata: {
        ...spec.template.metadata,
        namespace: 'n',
        name: `j-launcher-${suffix}`,
        creationTimestamp: timestamp(this.now),
        ownerReferences: [
          { apiVersion: 'batch/v1', kind: 'Job', name: metadata.name, uid: metadata.uid, controller: true },
        ],
      },
      spec: { ...spec.template.spec, nodeName: 'node-1' },
      status: { phase: 'Pending' },
    });
  }
  /** Creates and runs that pod, a second after whatever came before. */
  runLauncher(suffix = 'a') {
    this.now += 1000;
    this.createLauncherPod(suffix).setPod(`launcher-${suffix}`, 'Running').settle();
    this.now += 1000;
    return this;
  }
  /** The kubelet is about to restart the launcher's container, which it has done `restartCount` times before. */
  crashLauncher(restartCount, exitCode = 1) {
    const state = { terminated: { exitCode } };
    return this.setPod('launcher-a', 'Running', {
      containerStatuses: [{ name: 'main', restartCount, state }],
    });
  }
  endLauncherJob(type, reason = undefined, status = {}) {
    return this.put('jobs', {
      ...this.launcherJob,
      status: { conditions: [{ type, status: 'True', reason }], ...status },
    });
  }
}

export const startedMpi = (...args) => new MpiEnv(...args).settle();
export const runningMpi = (...args) =>
  startedMpi(...args)
    .runWorkers()
    .runLauncher();
