import { EventEmitter } from 'node:events';
import http from 'node:http';
import { syncBuiltinESMExports } from 'node:module';
import type { Clock } from '@muster/controller-runtime';
import type { HttpHandler, Network } from '../env/env.ts';
import type { Random } from '../env/random.ts';

type Get = (target: http.RequestOptions, onResponse: (response: EventEmitter) => void) => EventEmitter;

let current: Get | undefined;

/**
 * Pod addresses that exist only in memory. It replaces `http.get`, so that the controller's real polls run without
 * opening a socket.
 */
export class MemoryNetwork implements Network {
  readonly ports = { coordinator: 19_996, server: 19_997 };
  readonly #handlers = new Map<string, HttpHandler>();
  #addresses = 0;
  /** How many requests have been sent to pods. */
  requests = 0;

  constructor(clock: Clock, random: Random) {
    if (!current) {
      const get: Get = (target, onResponse) => (current as Get)(target, onResponse);
      Object.assign(http, { get });
      syncBuiltinESMExports();
    }
    current = ({ host, port, path }, onResponse) => {
      this.requests += 1;
      const request = Object.assign(new EventEmitter(), { destroy: () => undefined });
      clock.after(random.duration(1, 200), () => {
        const handler = this.#handlers.get(`${host}:${port}`);
        if (!handler) return void request.emit('error', { code: 'ECONNREFUSED' });
        const { body, time } = handler(new URL(path ?? '', 'http://pod'));
        const headers = { date: new Date(time).toUTCString() };
        const response = Object.assign(new EventEmitter(), { statusCode: body ? 200 : 404, headers });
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

  serve(ip: string, port: number, handler: HttpHandler): () => void {
    this.#handlers.set(`${ip}:${port}`, handler);
    return () => this.#handlers.delete(`${ip}:${port}`);
  }
}
