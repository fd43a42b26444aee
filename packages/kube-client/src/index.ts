export type * from './client.ts';
export * from './errors.ts';
export * from './resource.ts';
export { connect, type Connection, type ConnectOptions, type ServerConnection } from './connect.ts';
export { loadCredentials } from './credentials/load.ts';
export type * from './credentials/types.ts';
export type { ServerVersion } from './server-version.ts';
export { decodeText } from './text.ts';
export type { RequestReport } from './transport/requester.ts';
