import { RECORD_ANNOTATION, trainingRecord } from '@muster/crd-schema';
import { trainingJobControllers } from './controller.ts';

export const START = Date.parse('2030-01-01T00:00:00Z');

const iso = (ms) => new Date(ms).toISOString().replace(/\.\d+/, '');
const copy = (value) => JSON.parse(JSON.stringify(value));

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
    metadata: { namespace: 'n', name: 'j', uid: 'job-uid', resourceVersion: '1' },
    spec: {
      [kind.replicaField]: Object.fromEntries(entries),
      ...(kind.kind === 'MXJob' && { jobMode: 'MXTrain' }),
      ...spec,
    },
  });
}

function merge(target, patch) {
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) Reflect.deleteProperty(target, key);
    else if (typeof value === 'object' && !Array.isArray(value)) merge((target[key] ??= {}), value);
    else target[key] = value;
  }
}

/** One job and its children in memory, to play a planner's history without a cluster. */
export class World {
  now = START;
  /** While set, a deleted pod stays terminating until `reap`. */
  lingering = false;
  /** Every notice given so far. */
  notices = [];
  /** By poll key. */
  readings = {};
  #objects = new Map();
  #kept = new Map();
  #departed = [];
  #standing = new Set();
  #serial = 0;
  #cachedJob;

  constructor(framework, replicas, spec = {}, options = {}) {
    this.job = manifest(framework, replicas, spec);
    this.replicaSpecs = this.job.spec[framework.kind.replicaField];
    [this.controller] = trainingJobControllers([framework], options);
  }

  all(plural) {
    return [...this.#objects].filter(([key]) => key.startsWith(`${plural}/`)).map(([, object]) => object);
  }
  names(plural = 'pods') {
    return this.all(plural)
      .map(({ metadata }) => metadata.name)
      .sort();
  }
  get(plural, name) {
    return this.#objects.get(`${plural}/${name}`);
  }
  pod(name) {
    return this.get('pods', `j-${name}`);
  }
  env(name, container = 0) {
    return (this.pod(name).spec.containers[container].env ?? []).map(
      (each) => `${each.name}=${each.value ?? JSON.stringify(each.valueFrom)}`,
    );
  }
  /** Such as `Created Running:False Succeeded`. */
  get conditions() {
    return (this.job.status?.conditions ?? [])
      .map(({ type, status }) => (status === 'True' ? type : `${type}:False`))
      .join(' ');
  }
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
  events(reason) {
    return this.notices.filter((notice) => notice.reason === reason);
  }
  counted(name) {
    return this.notices
      .filter(({ counter }) => counter?.name.includes(name))
      .reduce((sum, { by = 1 }) => sum + by, 0);
  }

  /** Stores an object, or shows the cache a change that was made to one in place. */
  put(plural, object) {
    Object.assign(object.metadata, {
      uid: object.metadata.uid ?? `uid-${++this.#serial}`,
      creationTimestamp: object.metadata.creationTimestamp ?? iso(this.now),
      resourceVersion: String(++this.#serial),
    });
    const key = `${plural}/${object.metadata.name}`;
    const source = this.controller.watches.find(({ resource }) => resource.plural === plural);
    this.#objects.set(key, object);
    this.#kept.set(key, source.trim(copy(object), this.#kept.get(key)));
    return this;
  }
  /** Stores a copy of an existing object under new metadata. */
  clone(plural, name, metadata) {
    const object = copy(this.get(plural, name));
    merge(object.metadata, { uid: null, creationTimestamp: null, ...metadata });
    return this.put(plural, object);
  }
  edit(plural, name, patch) {
    merge(this.get(plural, name), patch);
    return this.put(plural, this.get(plural, name));
  }
  drop(plural, name) {
    const key = `${plural}/${name}`;
    this.#departed.push({ plural, object: this.#kept.get(key) });
    this.#objects.delete(key);
    this.#kept.delete(key);
    return this;
  }

  /** Plays the kubelet. `code` is the main container's, and `restarts` its count. */
  set(name, phase, { code, restarts = 0, ...status } = {}) {
    const pod = this.pod(name);
    const state = code === undefined ? {} : { terminated: { exitCode: code } };
    pod.status = {
      phase,
      containerStatuses: [{ name: pod.spec.containers[0].name, restartCount: restarts, state }],
      ...status,
    };
    return this.put('pods', pod);
  }
  runAll() {
    for (const name of this.names()) this.set(name.slice(2), 'Running');
    return this.settle();
  }
  terminate(name) {
    const hasEnded = ['Succeeded', 'Failed'].includes(this.pod(name).status?.phase);
    return this.edit('pods', `j-${name}`, {
      metadata: { deletionTimestamp: iso(this.now), deletionGracePeriodSeconds: hasEnded ? 0 : 30 },
    });
  }
  reap() {
    for (const { metadata } of this.all('pods'))
      if (metadata.deletionTimestamp) this.drop('pods', metadata.name);
    return this;
  }
  /** Forgets all that is only in the operator's memory. */
  restartOperator() {
    this.#cachedJob = undefined;
    this.#departed = [];
    this.#kept.clear();
    for (const [key, object] of this.#objects) this.put(key.split('/')[0], object);
    return this;
  }

  plan() {
    this.#cachedJob = this.controller.owners.trim(copy(this.job), this.#cachedJob);
    const of = ({ resource }) =>
      [...this.#kept].filter(([key]) => key.startsWith(`${resource.plural}/`)).map(([, kept]) => kept);
    const observed = {
      children: of,
      reading: (_, key) => this.readings[key],
      find: ({ resource }, name) => this.#kept.get(`${resource.plural}/${name}`),
      departed: ({ resource }) =>
        this.#departed.filter(({ plural }) => plural === resource.plural).map(({ object }) => object),
    };
    return this.controller.plan(this.#cachedJob, observed, this.now);
  }

  /** One pass, cut short after `budget` writes. Returns how many the plan held. */
  pass(budget = Infinity) {
    const { patch, status, standing = [], actions = [] } = this.plan();
    const written = patch?.value.metadata.annotations[RECORD_ANNOTATION];
    const { problem } = trainingRecord.parse(written, this.job.metadata.uid);
    if (problem) throw new Error(`the planner wrote a record that it cannot read: ${problem}`);
    const writes = [
      ...(patch ? [[patch, () => merge(this.job, patch.value)]] : []),
      ...(status ? [[status, () => (this.job.status = copy(status.value))]] : []),
      ...actions.map((action) => [action, () => this.#perform(action)]),
    ];
    this.#departed = [];
    for (const [{ onSuccess = [] }, write] of writes.slice(0, budget)) {
      write();
      this.notices.push(...onSuccess);
    }
    this.notices.push(...standing.filter(({ message }) => !this.#standing.has(message)));
    this.#standing = new Set(standing.map(({ message }) => message));
    return writes.length;
  }
  settle() {
    for (let passes = 0; this.pass() > 0; passes += 1)
      if (passes > 100) throw new Error('the job never settles');
    return this;
  }

  #perform({ verb, resource: { plural }, object, target, body }) {
    if (verb === 'create') {
      if (this.get(plural, object.metadata.name)) throw new Error(`${object.metadata.name} is created twice`);
      return this.put(plural, copy(object));
    }
    if (target.uid === this.job.metadata.uid) return (this.job.metadata.deletionTimestamp = iso(this.now));
    if (this.get(plural, target.name).metadata.uid !== target.uid)
      throw new Error(`wrong uid for ${target.name}`);
    if (verb === 'patch') {
      const isRelease = body.metadata?.ownerReferences?.[0].$patch === 'delete';
      return this.edit(plural, target.name, isRelease ? { metadata: { ownerReferences: null } } : copy(body));
    }
    if (plural === 'pods') this.terminate(target.name.slice(2));
    return plural === 'pods' && this.lingering ? this : this.drop(plural, target.name);
  }
}

/** A job whose children exist. */
export const started = (...args) => new World(...args).settle();
/** A job whose pods all run. */
export const running = (...args) => started(...args).runAll();
