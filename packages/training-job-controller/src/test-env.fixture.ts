import { applyPatch, timestamp } from '@muster/controller-runtime';
import { Sandbox } from '@muster/controller-runtime/sandbox';
import { RECORD_ANNOTATION, trainingRecord } from '@muster/crd-schema';
import { Pods } from '@muster/kube-client';
import { trainingJobControllers } from './controller.ts';

export const START = Date.parse('2030-01-01T00:00:00Z');
const HOLD = 'test/hold';

/** A manifest for job `n/j`. A replica entry is a count, or fields such as `restartPolicy`, `container` and `pod`. */
export function manifest({ kind }, replicas, spec = {}) {
  const entries = Object.entries(replicas).map(([type, entry]) => {
    const { container, pod, metadata, ...rest } = typeof entry === 'number' ? { replicas: entry } : entry;
    const containers = [{ name: kind.mainContainer, image: 'train', ...container }];
    return [type, { replicas: 1, template: { metadata, spec: { containers, ...pod } }, ...rest }];
  });
  return copy({
    apiVersion: kind.apiVersion,
    kind: kind.kind,
    metadata: { namespace: 'n', name: 'j', uid: 'job-uid' },
    spec: {
      [kind.replicaField]: Object.fromEntries(entries),
      ...(kind.kind === 'MXJob' && { jobMode: 'MXTrain' }),
      ...spec,
    },
  });
}

const copy = (value) => JSON.parse(JSON.stringify(value));

/**
 * One job in the runtime's sandbox, with shorthand for the tests. A resource is named by its plural, and a pod of the
 * job by its name without the `j-`. Methods that make a change return `this`.
 */
export class TestEnv {
  /** While set, a pod that the operator deletes stays terminating until `finishDeletions` or `remove`. */
  holdsDeletedPods = false;

  constructor(framework, replicas, spec = {}, options = {}) {
    /** Edit it in place: it is stored before each plan, and takes in the operator's writes after each reconcile. */
    this.job = manifest(framework, replicas, spec);
    this.replicaSpecs = this.job.spec[framework.kind.replicaField];
    [this.controller] = trainingJobControllers([framework], options);
    this.sandbox = new Sandbox(this.controller, { namespace: 'n', now: START });
  }

  get now() {
    return this.sandbox.now;
  }
  set now(now) {
    this.sandbox.now = now;
  }

  // Reading

  all(plural) {
    const resource = this.#resource(plural);
    return resource ? this.sandbox.list(resource) : [];
  }
  names(plural = 'pods') {
    return this.all(plural)
      .map(({ metadata }) => metadata.name)
      .sort();
  }
  get(plural, name) {
    return this.sandbox.get(this.#resource(plural), name);
  }
  pod(name) {
    return this.get('pods', `j-${name}`);
  }
  /** A container's environment, as `NAME=value` lines. */
  variables(name, container = 0) {
    return (this.pod(name).spec.containers[container].env ?? []).map(
      (each) => `${each.name}=${each.value ?? JSON.stringify(each.valueFrom)}`,
    );
  }
  get isDeleted() {
    return this.sandbox.list(this.controller.owners.resource).length === 0;
  }
  /** Such as `Created Running:False Succeeded`. */
  get conditions() {
    return (this.job.status?.conditions ?? [])
      .map(({ type, status }) => (status === 'True' ? type : `${type}:False`))
      .join(' ');
  }
  /** The last condition, which is what `kubectl get` shows. */
  get state() {
    return this.job.status?.conditions?.at(-1);
  }
  counts(type) {
    const { selector, ...counts } = this.job.status.replicaStatuses[type];
    return counts;
  }
  get record() {
    return JSON.parse(this.job.metadata.annotations?.[RECORD_ANNOTATION] ?? '{}');
  }
  get reports() {
    return this.sandbox.reports;
  }
  events(reason) {
    return this.sandbox.events.filter((event) => event.reason === reason);
  }
  /** The sum of the counters whose name contains this text. */
  counted(text) {
    return this.reports
      .filter(({ counter }) => counter?.name.includes(text))
      .reduce((sum, { by = 1 }) => sum + by, 0);
  }

  // What users, kubelets and other controllers do

  put(plural, object) {
    this.sandbox.put(this.#resource(plural), object);
    return this;
  }
  /** Stores a copy of an existing object, with a merge patch applied to its metadata. */
  clone(plural, name, metadata) {
    const body = { metadata: { uid: null, creationTimestamp: null, ...metadata } };
    return this.put(plural, applyPatch(this.get(plural, name), { type: 'merge', body }));
  }
  edit(plural, name, patch) {
    this.sandbox.edit(this.#resource(plural), name, patch);
    return this;
  }
  remove(plural, name) {
    this.sandbox.remove(this.#resource(plural), name);
    return this;
  }
  /** Replaces a pod's status. `code` is the main container's exit code, and `restarts` its restart count. */
  setPod(name, phase, { code, restarts = 0, ...status } = {}) {
    const pod = this.pod(name);
    const state = code === undefined ? {} : { terminated: { exitCode: code } };
    const containerStatuses = [{ name: pod.spec.containers[0].name, restartCount: restarts, state }];
    return this.put('pods', { ...pod, status: { phase, containerStatuses, ...status } });
  }
  runAll() {
    for (const name of this.names()) this.setPod(name.slice(2), 'Running');
    return this.settle();
  }
  /** Someone else deletes a pod. It stays terminating until `finishDeletions` or `remove`. */
  terminate(name) {
    const hasEnded = ['Succeeded', 'Failed'].includes(this.pod(name).status.phase);
    return this.edit('pods', `j-${name}`, {
      metadata: { deletionTimestamp: timestamp(this.now), deletionGracePeriodSeconds: hasEnded ? 0 : 30 },
    });
  }
  finishDeletions() {
    for (const { metadata } of this.all('pods'))
      if (metadata.deletionTimestamp) this.remove('pods', metadata.name);
    return this;
  }

  // The operator

  /** The new process first sees the job as it has been edited, and remembers nothing. */
  restartOperator() {
    this.sandbox.put(this.controller.owners.resource, this.job);
    this.sandbox.restart();
    return this;
  }
  plan() {
    this.sandbox.put(this.controller.owners.resource, this.job);
    return this.sandbox.plan();
  }
  /** One reconcile, which crashes after `maxWrites` writes. Returns the number of writes that it made. */
  reconcile(maxWrites = undefined) {
    const plan = this.plan();
    const { problem } = trainingRecord.parse(
      plan.patch?.value.metadata.annotations[RECORD_ANNOTATION],
      this.job.metadata.uid,
    );
    if (problem) throw new Error(`the planner wrote a record that it cannot read: ${problem}`);

    const podsToDelete = (plan.actions ?? [])
      .filter(({ verb, resource }) => verb === 'delete' && resource === Pods)
      .map(({ target }) => target.name);
    if (this.holdsDeletedPods)
      for (const name of podsToDelete) this.edit('pods', name, { metadata: { finalizers: [HOLD] } });
    const writes = this.sandbox.execute(plan, { maxWrites });
    if (!this.holdsDeletedPods)
      for (const { verb, kind, name } of writes)
        if (verb === 'delete' && kind === 'Pod') this.remove('pods', name);

    const [stored] = this.sandbox.list(this.controller.owners.resource);
    if (stored) Object.assign(this.job, copy({ metadata: stored.metadata, status: stored.status }));
    return writes.length;
  }
  settle() {
    for (let count = 0; this.reconcile() > 0 && !this.isDeleted; count += 1)
      if (count > 100) throw new Error('the job never settles');
    return this;
  }

  #resource(plural) {
    return this.controller.watches.find(({ resource }) => resource.plural === plural)?.resource;
  }
}

/** A job whose children exist. */
export const started = (...args) => new TestEnv(...args).settle();
/** A job whose pods all run. */
export const running = (...args) => started(...args).runAll();
