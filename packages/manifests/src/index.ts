export { ignoredDefaultWarnings } from './annotation-warnings.ts';
export {
  type Conversion,
  convertManifests,
  type ConvertOptions,
  convertsToTrainJob,
} from './convert/convert.ts';
export { namespaceDefaultsIn, setsJobDefaults } from './namespace-defaults.ts';
export { formatProblem, ManifestError, type SourceLocation, type Problem } from './problem.ts';
export { readManifestFile, readManifests, type ReadResult } from './read/files.ts';
export { LIMITS } from './read/limits.ts';
export { type Manifest, parseManifests } from './read/parse.ts';
export { MAX_RENDERED_BYTES } from './render/run-planner.ts';
export { PLACEHOLDER_UID, type Rendering, renderManifests, type RenderOptions } from './render/render.ts';
export { describeKinds, unservedWarnings, workloadKinds } from './served.ts';
export { isGitOpsKey, isStoredKey } from './stored-keys.ts';
export { isRuntime, isTrainJob, type KnownRuntimes, runtimesIn } from './trainjob.ts';
export { type Destination, isWorkload, titleOf, validateFor, validateManifest } from './validate.ts';
export * from './deprecated.ts';
