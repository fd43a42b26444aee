import { EventEmitter } from 'node:events';
import http from 'node:http';
import { syncBuiltinESMExports } from 'node:module';
import type { Clock } from '@muster/controller-runtime';
import type { Dice } from '../stage/dice.ts';
import type { Network, Site } from '../stage/stage.ts';

type Get = (target: http.RequestOptions, onResponse: (response: EventEmitter) => void) => EventEmitter;

let current: Get | undefined;

/** Pod addresses that exist only in memory. It takes over `http.get`, so that the real probes run and open no socket. */
export class MemoryNetwork implements Network {
  readonly ports = { coordinator: 19_996, server: 19_997 };
  readonly #sites = new Map<string, Site>();
  #addresses = 0;

  constructor(clock: Clock, dice: Dice) {
    if (!current) {
      const get: Get = (target, onResponse) => (current as Get)(target, onResponse);
      Object.assign(http, { get });
      syncBuiltinESMExports();
    }
    current = ({ host, port, path }, onResponse) => {
      const request = Object.assign(new EventEmitter(), { destroy: () => undefined });
      clock.after(dice.duration(1, 200), () => {
        const site = this.#sites.get(`${host}:${port}`);
        if (!site) return void request.emit('error', { code: 'ECONNREFUSED' });
        const body = site(new URL(path ?? '', 'http://pod'));
        const response = Object.assign(new EventEmitter(), { statusCode: body ? 200 : 404 });
        onResponse(response);
        if (body) response.emit('data', Buffer.from(JSON.stringify(body)));
        response.emit('end');
      });
      return request;
    };
  }

  newAddress(): string {
    this.#addresses += 1;
    return `127.1.${Math.floor(this.#addresses / 250)}.${1 + (this.#addresses % 250)}`;
  }

  serve(ip: string, port: number, site: Site): () => void {
    this.#sites.set(`${ip}:${port}`, site);
    return () => this.#sites.delete(`${ip}:${port}`);
  }
}
