export { type Interceptor, memoryClient, type MemoryRequest } from './memory-client.ts';
export { type ClusterChange, groupKindOf, MemoryCluster } from './memory-cluster.ts';
export {
  type ExecuteOptions,
  type NameOrRef,
  NeverSettlesError,
  Sandbox,
  type SandboxOptions,
} from './sandbox.ts';
export { describeWrite, type SandboxWrite } from './writes.ts';
