export { type ConfSource, confText, QUICK_CONF } from './conf.ts';
export { loopback, type Network, networkOf, type PrivateNetwork, startPrivateNetwork } from './network.ts';
export { type Distribution, findDistribution } from './real/distribution.ts';
export { real } from './real/images.ts';
export { type RealOptions, startRealCoordinator, startRealServer } from './real/processes.ts';
export {
  createSparkConfigMap,
  type SparkApplication,
  type SparkHost,
  type SparkResult,
  startSparkApplication,
} from './real/spark/application.ts';
export { findSparkClient } from './real/spark/client.ts';
export type { SparkRecord } from './real/spark/event-log.ts';
export { provideSparkImage, SPARK_VERSION } from './real/spark/image.ts';
export { findStartScript } from './real/start-script.ts';
export { type Release, RELEASES } from './release.ts';
export {
  coordinatorControls,
  type CoordinatorControls,
  serverControls,
  type ServerControls,
} from './stand-in/controls.ts';
export type { CoordinatorOptions, Running } from './stand-in/coordinator.ts';
export { runsThatLostData, type ServerRun, readServerRuns } from './stand-in/run-log.ts';
export type { Replies } from './stand-in/http-port.ts';
export { runLogDirectory, standIn } from './stand-in/images.ts';
export { type Coordinator, type Server, startCoordinator, startServer } from './stand-in/in-process.ts';
export type { ServerOptions } from './stand-in/server.ts';
export type { Application, ApplicationOptions, ImageHost, ImageOptions, Uniffle } from './uniffle.ts';
