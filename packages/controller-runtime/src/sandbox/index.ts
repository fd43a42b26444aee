export { type Interceptor, memoryClient, type MemoryRequest } from './memory-client.ts';
export { type ClusterChange, groupKindOf, MemoryCluster } from './memory-cluster.ts';
