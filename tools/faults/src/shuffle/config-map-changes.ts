import { sleep } from '@muster/controller-runtime';
import { ConfigMaps } from '@muster/kube-client';
import type { ConfigMap } from '@muster/kubernetes-api/core/v1';
import type { TestEnv } from '../env/env.ts';
import { ignoreFailure, retryUntilAnswered } from '../env/requests.ts';
import { CONF, confMap, EXCLUDE_MAP, expiryMsOf, recordOf, SERVICE, ShuffleServices } from './service.ts';

/** With their weights in the random choice. */
const CHANGES = {
  'the ConfigMap is deleted': 3,
  'the expiry is edited': 4,
  'the expiry is removed': 1,
  'server.conf is removed': 1,
  'server.conf is made unreadable': 1,
  'the exclude file is deleted': 2,
};

export const CONFIG_MAP_CHANGES = Object.keys(CHANGES);

/** A user who edits and deletes the ConfigMaps of one shuffle service, and later puts their own one right. */
export class ConfigMapUser {
  readonly #env: TestEnv;
  readonly #namespace: string;
  readonly #expiriesMs: readonly [number, ...number[]];

  constructor(env: TestEnv, namespace: string, expiriesMs: readonly [number, ...number[]]) {
    this.#env = env;
    this.#namespace = namespace;
    this.#expiriesMs = expiriesMs;
  }

  async create(): Promise<void> {
    const { client, clock } = this.#env;
    const map = this.#randomMap();
    await retryUntilAnswered(clock, () => client.create(ConfigMaps, map));
  }

  /** `moment` says when, to show what a run has covered. */
  async changeSomething(moment: string, only?: keyof typeof CHANGES): Promise<void> {
    const { random, note, count } = this.#env;
    const change = only ?? random.weighted(CHANGES);
    if (change !== 'the exclude file is deleted' && !this.#isExpiryRecorded()) return;
    note(`${this.#namespace}: ${change}`);
    await ignoreFailure(
      this.#make(change).then(() => {
        count(change);
        count(`a ConfigMap is changed ${moment}`);
      }),
    );
  }

  /** From now on, puts the ConfigMap right some time after it has become unusable. */
  repairWhenUnusable(onRepair: () => void): void {
    const { client, clock, history, random } = this.#env;
    let isRepairing = false;
    const repair = async (): Promise<void> => {
      if (isRepairing) return;
      isRepairing = true;
      while (this.#expiryMs === undefined) {
        await sleep(clock, random.duration(2000, 100_000));
        const map = this.#randomMap();
        if (this.#expiryMs !== undefined) break;
        const exists = history.get(ConfigMaps, this.#namespace, CONF) !== undefined;
        await ignoreFailure(
          exists ? this.#setServerConf(map.data?.['server.conf'] ?? '') : client.create(ConfigMaps, map),
        );
        onRepair();
      }
      isRepairing = false;
    };
    history.on(ConfigMaps, this.#namespace, () => void repair());
    history.onRestore(() => void repair());
  }

  #randomMap(): ConfigMap {
    return confMap(this.#namespace, this.#env.random.pick(this.#expiriesMs));
  }

  get #expiryMs(): number | undefined {
    const map = this.#env.history.get(ConfigMaps, this.#namespace, CONF);
    return map && expiryMsOf(map);
  }

  /** No operator can know of a value that came and went before one could record it, so such a value is left in place. */
  #isExpiryRecorded(): boolean {
    const service = this.#env.history.get(ShuffleServices, this.#namespace, SERVICE);
    return (
      this.#expiryMs !== undefined &&
      service !== undefined &&
      recordOf(service).conf?.expiryMs === this.#expiryMs
    );
  }

  #make(change: keyof typeof CHANGES): Promise<unknown> {
    switch (change) {
      case 'the ConfigMap is deleted':
        return this.#delete(CONF);
      case 'the exclude file is deleted':
        return this.#delete(EXCLUDE_MAP);
      case 'the expiry is edited':
        return this.#setServerConf(this.#randomMap().data?.['server.conf'] ?? '');
      case 'the expiry is removed':
        return this.#setServerConf('');
      case 'server.conf is removed':
        return this.#setServerConf(null);
      case 'server.conf is made unreadable':
        return this.#setServerConf('rss.storage.basePath C:\\users');
    }
  }

  #setServerConf(text: string | null): Promise<unknown> {
    const body = { data: { 'server.conf': text } };
    return this.#env.client.patch(
      ConfigMaps,
      { namespace: this.#namespace, name: CONF },
      { type: 'merge', body },
    );
  }

  async #delete(name: string): Promise<unknown> {
    const { client, history, deletedByOthers } = this.#env;
    const { metadata } = history.get(ConfigMaps, this.#namespace, name) ?? {};
    if (!metadata) return undefined;
    deletedByOthers.add(metadata.uid);
    return client.delete(ConfigMaps, metadata, { uid: metadata.uid });
  }
}
