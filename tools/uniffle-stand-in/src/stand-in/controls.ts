import type { Network } from '../network.ts';
import type { Method } from '../send.ts';
import type { Replies } from './http-port.ts';
import type { Registration, ServerStatus } from './messages.ts';

export interface CoordinatorControls {
  /** The servers that may get new work: those active and not excluded. */
  assignment(): Promise<Registration[]>;
  /** Tells it whose application this is, as a driver does. */
  registerApplication(id: string, user: string): Promise<void>;
  setReplies(replies: Replies): Promise<void>;
}

export interface ServerControls {
  /** Needs no assignment, like a client that got one before the exclusion. */
  startApplication(id: string): Promise<void>;
  /** Resolves to whether the server still held it. */
  endApplication(id: string): Promise<boolean>;
  /** The application stops sending heartbeats, and its data stays until it expires. */
  abandonApplication(id: string): Promise<void>;
  /** The applications that it holds now. The gauge `app_num_with_node` can be older. */
  applications(): Promise<string[]>;
  setReplies(replies: Replies): Promise<void>;
  /** Stops or resumes its heartbeats. */
  setRegisters(registers: boolean): Promise<void>;
  /** What its heartbeats report from now on. */
  setStatus(status: ServerStatus): Promise<void>;
}

/** The test routes are on the RPC port, so they keep working while the HTTP port misbehaves. */
function caller(network: Network, rpcAddress: string) {
  return async <T>(method: Method, name: string, value: string | boolean = '') => {
    const url = `http://${rpcAddress}/stand-in/${name}?value=${encodeURIComponent(value)}`;
    const { status, body } = await network.request(method, url);
    if (status !== 200) throw new Error(`${method} ${url} answered ${status} ${body}`);
    return JSON.parse(body) as T;
  };
}

export function coordinatorControls(network: Network, rpcAddress: string): CoordinatorControls {
  const call = caller(network, rpcAddress);
  return {
    assignment: () => call('GET', 'assignment'),
    registerApplication: async (id, user) =>
      void (await call('POST', 'applications', JSON.stringify({ id, user }))),
    setReplies: async (replies) => void (await call('POST', 'replies', replies)),
  };
}

export function serverControls(network: Network, rpcAddress: string): ServerControls {
  const call = caller(network, rpcAddress);
  const post = (name: string) => async (value: string | boolean) => void (await call('POST', name, value));
  return {
    startApplication: post('applications'),
    endApplication: async (id) => (await call<{ held: boolean }>('DELETE', 'applications', id)).held,
    abandonApplication: post('abandon'),
    applications: () => call('GET', 'applications'),
    setReplies: post('replies'),
    setRegisters: post('registers'),
    setStatus: post('status'),
  };
}
