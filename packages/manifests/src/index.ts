export { formatProblem, ManifestError, type Place, type Problem } from './problem.ts';
export { readManifestFile, readManifests, type Reading } from './read/files.ts';
export { LIMITS } from './read/limits.ts';
export { type Manifest, parseManifests } from './read/parse.ts';
export { MOST_RENDERED_BYTES } from './render/memory.ts';
export { PLACEHOLDER_UID, type Rendering, renderManifests, type RenderOptions } from './render/render.ts';
export { isWorkload, titleOf, validateManifest } from './validate.ts';
